import { isLitter, ROOT_MARK } from "../extension-files.ts";
import type { McpServer } from "../mcp/servers.ts";
import { joinPath } from "../resolve-path.ts";

/** How a command spells the root of its project, or of the user's own files. */
const ROOTS = /"?\$\{?(?:CLAUDE_PROJECT_DIR|workspaceFolder|AGENT_HOME)\}?"?\/|(?:~|"?\$\{?HOME\}?"?)\/\.claude\//
  .source;
const WORD = new RegExp(`(?<=^|[\\s;&|(])(${ROOTS}|["']?)([^\\s"'$;&|()<>\\\\]+)`, "g");
/** What stands before a word that is run: nothing or an interpreter, then any options and variables. */
const STARTS =
  /(?:^|[;&|(\n]|(?:^|[\s;&|(/])(?:exec|env|source|\.|(?:ba|z|da)?sh|python[\d.]*|node|bun|tsx|ts-node|ruby|perl|php|run)\s)\s*(?:(?:-|\w+=)\S*\s+)*$/;

function replaceWords(command: string, replace: (path: string, isRun: boolean) => string | undefined): string {
  return command.replace(WORD, (whole, start: string, word: string, at: number) => {
    const replaced = replace(joinPath(word), STARTS.test(command.slice(Math.max(0, at - 100), at)));
    if (replaced === undefined) return whole;
    const opensQuote = (start.match(/["']/g)?.length ?? 0) % 2 === 1;
    return (opensQuote ? start[0] : "") + replaced;
  });
}

/** The paths inside its place that a command may run as scripts. */
export function scriptsIn(command: string): string[] {
  const paths: string[] = [];
  replaceWords(command, (path, isRun) => {
    if (isRun && /[./]/.test(path) && !/^(\/|~|-|\.\.?(\/|$))|\/$/.test(path)) paths.push(path);
    return undefined;
  });
  return paths;
}

/** Those that an MCP server starts. What a package manager installs differs from one machine to the next. */
export function scriptsOfServer(server: McpServer): string[] {
  if (server.type !== "stdio") return [];
  const { command, args = [], cwd = "." } = server;
  const folder = `${cwd}/`.replace(new RegExp(`^(?:${ROOTS})`), "");
  return scriptsIn([command, ...args].join(" "))
    .flatMap((path) => [path, joinPath(folder, path)])
    .filter((path) => !path.split("/").some((name) => ["", "..", "node_modules"].includes(name) || isLitter(name)));
}

/** The command as it runs the copies of the files and `folders` that travel with it. */
export function usingCopies(command: string, files: ReadonlySet<string>, folders: string[] = []): string {
  const isCopied = (path: string) =>
    files.has(path) || (path.includes("/") && folders.some((folder) => `${path}/`.startsWith(`${folder}/`)));
  return replaceWords(command, (path) => (isCopied(path) ? `${ROOT_MARK}/${path}` : undefined));
}
