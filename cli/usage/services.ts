import { type Command, Option } from "commander";
import { labelsIn } from "../labels.ts";
import { clientCommand, lazily, running } from "./declare.ts";
import { wholeNumber } from "./values.ts";

const SERVER = "the installation that agent serve would open, instead of the local one";

function declareRunners(runners: Command): void {
  const commands = () => import("../commands/runners.ts");
  runners
    .command("list", { isDefault: true })
    .description("list the runners")
    .requiredOption("--remote <url>", "the control plane")
    .option("--json", "print JSON lines")
    .action(running(commands, "list"));
  const changes = {
    drain: "let a runner finish its jobs, and give it no more",
    resume: "give a drained runner jobs again",
  };
  for (const [name, description] of Object.entries(changes)) {
    runners
      .command(name)
      .description(description)
      .argument("<runner>", "its name or id")
      .requiredOption("--remote <url>", "the control plane")
      .action(lazily(async () => ({ default: (await commands()).setDrained(name === "drain") })));
  }
}

export function declareServices(program: Command): void {
  program
    .command("serve")
    .description("run a control plane")
    .option("--port <n>", "0 picks a free one", wholeNumber(0, 65535), 7070)
    .option("--host <address>", "the address to listen on", "127.0.0.1")
    .action(lazily(() => import("../commands/serve.ts")));
  program
    .command("runner")
    .description("run a control plane's jobs on this machine, with AGENT_RUNNER_TOKEN")
    .requiredOption("--remote <url>", "the control plane")
    .option("--slots <n>", "how many jobs run at once", wholeNumber(1, 10_000), 4)
    .option("--name <name>", "its name in logs (default: the host's)")
    .addOption(
      new Option("--labels <a,b>", "what sessions can ask for with --runs-on")
        .env("AGENT_RUNNER_LABELS")
        .argParser(labelsIn),
    )
    .action(lazily(() => import("../commands/runner.ts")));
  declareRunners(program.command("runners").description("list a server's runners, or drain one"));
  program
    .command("web")
    .description("serve the web console for this machine's sessions, on loopback")
    .option("--port <n>", "0 picks a free one", wholeNumber(0, 65535), 0)
    .action(lazily(() => import("../commands/web.ts")));
  program
    .command("stop")
    .description("cancel local runs and stop the background process")
    .action(lazily(() => import("../commands/stop.ts")));
  program
    .command("backup")
    .description("save every session and stored file in one archive")
    .argument("<file>", "the archive to write")
    .option("--server", SERVER)
    .action(lazily(() => import("../commands/backup.ts")));
  program
    .command("restore")
    .description("fill an empty installation from an archive")
    .argument("<file>", "an archive that agent backup wrote")
    .option("--server", SERVER)
    .action(lazily(() => import("../commands/restore.ts")));
  clientCommand(program, "doctor", "check what a run needs, and say how to mend what is missing").action(
    lazily(() => import("../commands/doctor.ts")),
  );
  clientCommand(program, "gc", "delete expired sessions, and stored files that nothing refers to")
    .option("--json", "print JSON")
    .action(lazily(() => import("../commands/gc.ts")));
  program
    .command("prune")
    .description("remove this machine's caches that are past their limits and not in use")
    .option("--all", "remove every cache that is not in use")
    .option("--json", "print JSON")
    .action(lazily(() => import("../commands/prune.ts")));
  program
    .command("action", { hidden: true })
    .option("--clean-up", "the Action's last step")
    .action(lazily(() => import("../commands/action.ts")));
}
