import { type Command, Option } from "commander";
import { listing, running, serverCommand } from "./declare.ts";

const repos = () => import("../commands/repos.ts");
const PROJECT = ["--project <name>", "the project on the server"] as const;

export function declareRepos(program: Command): void {
  const group = program.command("repos").description("bind private repositories to a project");
  listing(group, "list", "list a project's repositories")
    .option(...PROJECT)
    .action(running(repos, "list"));
  serverCommand(group, "add <url>", "bind a repository; its token or key comes from stdin or a hidden prompt")
    .option(...PROJECT)
    .option("--prefix", "every repository below the URL, such as a group's submodules")
    .option("--write", "let members push new branches with `agent exec --push`")
    .addOption(new Option("--username <name>", "the user name that goes with a token").conflicts(["hostKey", "app"]))
    .addOption(new Option("--host-key <lines>", "for a deploy key: the host's public keys").conflicts("app"))
    .option("--app <id>", "for a GitHub App's private key: the App's id")
    .option("--installation <id>", "and the id of its installation")
    .option("--vault <path#field>", "read the token or key from HashiCorp Vault when it is needed")
    .action(running(repos, "add"));
  serverCommand(group, "rm <url>", "remove a binding and its credential")
    .option(...PROJECT)
    .action(running(repos, "remove"));
}
