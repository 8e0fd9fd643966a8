import { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { declareBudgets } from "./usage/budgets.ts";
import { declarePolicy } from "./usage/policy.ts";
import { declareProject } from "./usage/project.ts";
import { declareRepos } from "./usage/repos.ts";
import { declareRuns } from "./usage/runs.ts";
import { declareSecrets } from "./usage/secrets.ts";
import { declareServices } from "./usage/services.ts";
import { declareSessions } from "./usage/sessions.ts";
import { declareTeam } from "./usage/team.ts";
import { declareTerminal } from "./usage/terminal.ts";
import { declareTimeline } from "./usage/timeline.ts";

export function createProgram(): Command {
  const program = new Command("agent")
    .description("Run a coding agent in a sandbox, on this machine or on your team's server.")
    .version(manifest.version)
    .showHelpAfterError("Run it with --help to see how it is used.")
    .exitOverride();
  declareTerminal(program.commandsGroup("Running tasks:"));
  declareRuns(program);
  declareSessions(program.commandsGroup("Sessions:"));
  declareTimeline(program.commandsGroup("Going back:"));
  declareProject(program.commandsGroup("This project:"));
  declarePolicy(program.commandsGroup("Policy:"));
  declareSecrets(program);
  declareRepos(program);
  declareBudgets(program.commandsGroup("Spending:"));
  declareTeam(program.commandsGroup("Teams:"));
  declareServices(program.commandsGroup("Services:"));
  return program;
}
