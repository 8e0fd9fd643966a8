import { type Command, Option } from "commander";
import { clientCommand, lazily, running } from "./declare.ts";
import { withAgentOptions, withSessionOptions } from "./runs.ts";
import { wholeNumber } from "./values.ts";

const schedules = () => import("../commands/schedules.ts");
const webhooks = () => import("../commands/webhooks.ts");

const listing = (parent: Command, description: string) =>
  parent
    .command("list", { isDefault: true })
    .description(description)
    .option("--remote <url>", "use this control plane, with your login or AGENT_TOKEN")
    .option("--json", "print JSON lines");

function declareSchedule(schedule: Command): void {
  listing(schedule, "list schedules, with their next and last runs").action(running(schedules, "list"));
  withSessionOptions(withAgentOptions(clientCommand(schedule, "add", "run a task later, or again and again")))
    .argument("[prompt...]", "the task; with none, or -, it is read from stdin")
    .addOption(
      new Option("--at <time>", 'once: "2030-01-31 09:00", or after a while, like 2h').conflicts(["every", "cron"]),
    )
    .addOption(new Option("--every <interval>", "like 30m, 6h or 1d, counted from now").conflicts(["cron", "zone"]))
    .option("--cron <pattern>", 'five fields, like "0 9 * * MON-FRI"')
    .option("--zone <name>", "the time zone of --at or --cron (default: this machine's)")
    .option("--name <name>", "what to call it")
    .option("--skip-missed", "drop a run whose time passed while Drydock was not running")
    .option("--no-ask", "refuse what needs an approval, instead of waiting in the inbox")
    .addOption(new Option("--repo <url>", "work on a git URL instead of a directory").conflicts("cwd"))
    .option("--ref <ref>", "the branch or tag of --repo")
    .addOption(new Option("--empty", "start with no files").conflicts(["repo", "cwd"]))
    .option("--json", "print the schedule as JSON")
    .action(running(schedules, "add"));
  for (const [name, description] of [
    ["run", "run it now, leaving its times as they are"],
    ["pause", "stop it from firing"],
    ["resume", "let it fire again, from its next time on"],
    ["rm", "remove it; its sessions stay"],
  ] as const) {
    clientCommand(schedule, name, description)
      .argument("<schedule>", "its name or id")
      .action(running(schedules, name));
  }
}

export function declareSchedules(program: Command): void {
  declareSchedule(program.command("schedule").description("run tasks at set times"));
  clientCommand(program, "inbox", "show unread results and waiting approvals of scheduled and submitted runs")
    .argument("[ids...]", "show these items, and mark them read")
    .option("--all", "list what is read too")
    .addOption(new Option("--read", "mark everything read").conflicts(["all", "unread"]))
    .option("--unread", "mark the named items unread")
    .option("--limit <n>", "how many to list", wholeNumber(1, 500), 50)
    .option("--json", "print JSON lines")
    .action(lazily(() => import("../commands/inbox.ts")));

  const hooks = program.command("webhooks").description("send your inbox to Slack or to a URL of your own");
  listing(hooks, "list your webhooks, with how each last fared").action(running(webhooks, "list"));
  clientCommand(hooks, "add", "add a webhook, and print its signing secret")
    .argument("[url]", "with none, it is read from stdin, which keeps it out of your shell's history")
    .addOption(new Option("--format <format>", "default: slack for hooks.slack.com").choices(["json", "slack"]))
    .action(running(webhooks, "add"));
  for (const [name, description] of [
    ["test", "send a test message now"],
    ["rm", "remove a webhook"],
  ] as const) {
    clientCommand(hooks, name, description).argument("<id>").action(running(webhooks, name));
  }
}
