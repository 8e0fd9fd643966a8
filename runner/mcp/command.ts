import type { StdioServer } from "../../protocol/mcp/servers.ts";
import { piecesOf, unsetAdvice } from "../../protocol/mcp/variables.ts";
import { singleQuoted } from "../../protocol/shell-words.ts";

/** One word for the shell, in which the entry's variables are expanded and nothing else is. */
function wordOf(value: string): string {
  const parts = piecesOf(value).map((piece) => {
    if (typeof piece === "string") return singleQuoted(piece);
    const { variable, fallback } = piece;
    if (fallback === undefined) return `"\${${variable}:?${unsetAdvice(variable)}}"`;
    return `"$(if [ -n "$${variable}" ]; then printf %s "$${variable}"; else printf %s ${singleQuoted(fallback)}; fi)"`;
  });
  return parts.join("");
}

/** The script that becomes the server. `given` are variables that Drydock adds to the sandbox's. */
export function commandOf({ command, args = [], env = {}, cwd }: StdioServer, given: Record<string, string>): string {
  const own = Object.entries(env).map(([name, value]) => `${name}=${wordOf(value)}`);
  return [
    ...Object.entries(given).map(([name, value]) => `export ${name}=${singleQuoted(value)}`),
    ...(cwd ? [`cd -- ${wordOf(cwd)} || exit`] : []),
    ...(own.length > 0 ? [`export ${own.join(" ")}`] : []),
    `exec ${[command, ...args].map(wordOf).join(" ")}`,
  ].join("\n");
}
