import type { Command } from "commander";
import { clientCommand, running } from "./declare.ts";
import { declareMcpServer } from "./editors.ts";
import { repeated, wholeNumber } from "./values.ts";

const commands = () => import("../mcp/commands.ts");
const logins = () => import("../mcp/login.ts");
const IN_PROJECT = "in this project's .mcp.json, and not among your own";

export function declareMcp(program: Command): void {
  const mcp = program.command("mcp").description("give the agent the tools of MCP servers");
  mcp
    .command("add")
    .description("add a server from the catalogue, by its URL, or after -- by its command")
    .argument("<name>")
    .argument("[url or command...]")
    .option("--project", IN_PROJECT)
    .option("--env <NAME=value>", "a variable for its command; may be repeated", repeated)
    .option("--header <Name: value>", "a header for its requests; may be repeated", repeated)
    .option("--tools <names>", "offer only these, with commas between; * matches anything")
    .option("--sse", "it speaks the older HTTP+SSE transport")
    .action(running(commands, "add"));
  mcp
    .command("list")
    .description("list your servers and this project's")
    .option("--catalogue", "list those that can be added by name")
    .option("--json", "print JSON lines")
    .action(running(commands, "list"));
  mcp
    .command("remove")
    .description("remove a server")
    .argument("<name>")
    .option("--project", IN_PROJECT)
    .action(running(commands, "remove"));
  mcp
    .command("secret")
    .description("store a server's token from stdin or a hidden prompt, for the proxy to add")
    .argument("<name>", "like GITHUB_TOKEN")
    .requiredOption("--host <host[:port]>", "the one host that may be sent it")
    .allowExcessArguments()
    .action(running(commands, "secret"));
  clientCommand(mcp, "login", "sign in to a server with OAuth")
    .argument("<name>")
    .option("--client-id <id>", "a public client that you registered there")
    .option("--port <port>", "of the redirect to http://127.0.0.1:PORT/callback", wholeNumber(1, 65535))
    .action(running(logins, "login"));
  clientCommand(mcp, "logout", "forget a sign-in").argument("<name>").action(running(logins, "logout"));
  declareMcpServer(mcp);
}
