import { resolvePath } from "../../../protocol/resolve-path.ts";
import { sandboxPaths } from "../../toolbox/operation.ts";
import { toolsByName } from "../../tools/catalogue.ts";
import type { Tool } from "../../tools/tool.ts";
import { inBoundedTime } from "../bounded.ts";

/** A guard on the usual way of doing something must also see the other ways. The first is the name that it is told. */
const ALIASES = new Map([
  ["edit", ["Edit", "MultiEdit"]],
  ["apply_patch", ["Edit", "Write", "MultiEdit"]],
  ["write_stdin", ["Bash"]],
  ["task", ["Task", "Agent"]],
]);

const capitalised = (name: string) => name.replace(/(?:^|_)(.)/g, (_, letter: string) => letter.toUpperCase());

/** Claude Code's names for a tool, then Drydock's. */
export const namesOf = ({ name }: Tool): string[] =>
  toolsByName.has(name) ? [...(ALIASES.get(name) ?? [capitalised(name)]), name] : [name];

export function matches(matcher: string | undefined, names: string[]): boolean {
  if (matcher === undefined) return true;
  if (/^[\w\s|,-]+$/.test(matcher)) {
    const wanted = matcher.toLowerCase().split(/\s*[|,]\s*/);
    return names.some((name) => wanted.includes(name.toLowerCase()));
  }
  return inBoundedTime(() => names.some((name) => new RegExp(matcher).test(name))) ?? true;
}

const absolute = (cwd: string, path: string) => resolvePath(cwd, path.replace(/^~(?=\/|$)/, sandboxPaths.home));

/** A call's `tool_input`, as hooks written for Claude Code expect it. A patch is one edit for each of its files. */
export function inputsOf(tool: Tool, args: unknown, cwd: string): object[] {
  const { paths = [], command } = tool.subject?.(args) ?? {};
  const input = { ...Object(args), ...(command !== undefined && { command }) };
  const hasFiles = tool.effect === "edit" || tool.name === "read";
  return hasFiles && paths.length ? paths.map((path) => ({ ...input, file_path: absolute(cwd, path) })) : [input];
}

/** The arguments once a hook's `updatedInput` has gone over what it was `shown`. */
export function rewritten(tool: Tool, args: unknown, shown: object, updated: Record<string, unknown>): unknown {
  if (!toolsByName.has(tool.name)) return { ...Object(args), ...updated };
  const changes = Object.entries(updated).filter(([key, value]) => Reflect.get(shown, key) !== value);
  const own = (key: string) =>
    key === "file_path" ? "path" : key === "command" && tool.name === "write_stdin" ? "text" : key;
  return { ...Object(args), ...Object.fromEntries(changes.map(([key, value]) => [own(key), value])) };
}
