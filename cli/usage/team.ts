import { Argument, type Command, InvalidArgumentError, Option } from "commander";
import { UNITS } from "../../protocol/schedule-timing.ts";
import { clientCommand, lazily, listing, running, serverCommand } from "./declare.ts";
import { repeated, wholeNumber } from "./values.ts";

const logins = () => import("../commands/team/login.ts");
const users = () => import("../commands/team/users.ts");
const projects = () => import("../commands/team/projects.ts");
const tokens = () => import("../commands/team/tokens.ts");
const policy = () => import("../commands/team/policy.ts");

function seconds(text: string): number {
  const [, count, unit = ""] = /^([1-9]\d{0,8})([smhd])$/.exec(text) ?? [];
  if (count) return Number(count) * (UNITS[unit] ?? 0);
  throw new InvalidArgumentError("Give a length of time like 30d, 12h or 15m.");
}

/** A date alone is a day in this machine's time zone, as the table's times are. */
function moment(text: string): number {
  if (/^[1-9]\d{0,8}[smhd]$/.test(text)) return Math.max(0, Date.now() - seconds(text) * 1000);
  const time = /^\d{4}-\d\d-\d\d/.test(text) ? Date.parse(text.length === 10 ? `${text}T00:00` : text) : Number.NaN;
  if (time >= 0) return time;
  throw new InvalidArgumentError("Give a date like 2027-01-31, a time like 2027-01-31T09:00Z, or an age like 7d.");
}

function declareUsers(group: Command): void {
  listing(group, "list", "list users").action(running(users, "list"));
  serverCommand(group, "add <name>", "add a user; one named by their email address may sign in by OIDC")
    .option("--admin", "as a server admin")
    .action(running(users, "add"));
  serverCommand(group, "disable <name>", "end a user's tokens, streams and runs").action(running(users, "disable"));
  serverCommand(group, "enable <name>", "let a disabled user sign in again").action(running(users, "enable"));
  serverCommand(group, "promote <name>", "make a user a server admin").action(running(users, "promote"));
  serverCommand(group, "demote <name>", "make a server admin an ordinary user").action(running(users, "demote"));
}

function declareProjects(group: Command): void {
  listing(group, "list", "list your projects").action(running(projects, "list"));
  serverCommand(group, "add <name>", "add a project").action(running(projects, "add"));
  listing(group, "members <project>", "list a project's members").action(running(projects, "members"));
  serverCommand(group, "set-role <project> <user>", "add a member, or change their role")
    .addArgument(new Argument("<role>").choices(["viewer", "member", "admin"]))
    .action(running(projects, "setRole"));
  serverCommand(group, "remove-member <project> <user>", "remove a member").action(running(projects, "removeMember"));
  serverCommand(group, "set-policy <project> <file>", "use a file's `policy:` in place of the server's").action(
    running(policy, "setPolicy"),
  );
  serverCommand(group, "clear-policy <project>", "use the server's policy again").action(
    running(policy, "clearPolicy"),
  );
}

function declareTokens(group: Command): void {
  listing(group, "list", "list your tokens; for a server admin, all").action(running(tokens, "list"));
  serverCommand(group, "create <label>", "make a token and print it, once")
    .option("--user <name>", "for this user (default: you)")
    .option("--project <name>", "confine it to this project; may be repeated", repeated)
    .option("--read-only", "it may change nothing")
    .addOption(new Option("--runner", "for `agent runner`").conflicts("readOnly"))
    .option("--expires <after>", "like 30d or 12h (default: 90d)", seconds)
    .option("--json", "print JSON")
    .action(running(tokens, "create"));
  serverCommand(group, "revoke <id>", "revoke a token, and end what it has open and what was made with it")
    .option("--keep-made", "keep the tokens, schedules and webhooks that were made with it")
    .action(running(tokens, "revoke"));
}

export function declareGrants(policyGroup: Command): void {
  clientCommand(policyGroup, "grants", 'list what has been allowed "always", or take one back')
    .option("--project <name>", "the project on the server")
    .option("--revoke <grant>", "take this one back")
    .option("--json", "print JSON lines")
    .action(running(policy, "grants"));
}

export function declareTeam(program: Command): void {
  program
    .command("login <url>")
    .description("sign in to a server, through its OIDC provider")
    .option("--token", "with a token from stdin instead")
    .action(running(logins, "login"));
  program.command("logout <url>").description("revoke and forget a login").action(running(logins, "logout"));
  listing(program, "whoami", "show who a server takes you for").action(running(logins, "whoami"));
  serverCommand(program, "share <session>", "share a session with its project")
    .option("--off", "make it private again")
    .action(running(projects, "share"));
  declareUsers(program.command("users").description("add, disable and promote a server's users"));
  declareProjects(program.command("projects").description("manage projects, their members and their policies"));
  declareTokens(program.command("tokens").description("make and revoke tokens for people, scripts and runners"));
  const keys = program.command("keys").description("manage the keys that sign job tokens");
  serverCommand(keys, "rotate", "sign with a new key; running jobs go on").action(running(tokens, "rotateKeys"));
  clientCommand(program, "audit", "list who did what, newest first, or export it")
    .option("--project <name>", "in this project")
    .option("--actor <name>", "by this user")
    .option("--action <action>", "like token.create, or token for all of its kind")
    .option("--target <name>", "done to this session, user, token or secret")
    .option("--since <when>", "a date, a time, or an age like 7d", moment)
    .option("--until <when>", "the same; entries from then on are left out", moment)
    .option("--before <id>", "older than this entry")
    .option("--limit <n>", "how many (default: 50, or all in an export)", wholeNumber(1, 1_000_000))
    .option("--json", "export as JSON lines")
    .addOption(new Option("--csv", "export as CSV").conflicts("json"))
    .action(lazily(() => import("../commands/team/audit.ts")));
}
