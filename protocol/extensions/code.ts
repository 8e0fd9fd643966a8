import { posix } from "node:path";
import { z } from "zod";
import { extensionLimits, ROOT_MARK } from "../extension-files.ts";
import { type Code, CustomTool, Hook, HookEvent } from "../extensions.ts";
import { isObject } from "../is-object.ts";
import { serversIn } from "../mcp/entries.ts";
import { joinPath } from "../resolve-path.ts";
import { singleQuoted } from "../shell-words.ts";
import { objectIn } from "./json.ts";
import { type Entry, fitsInPack, type Place, TOO_MUCH, whyNot } from "./place.ts";
import { MANIFEST, type Part } from "./plugins.ts";
import { scriptsIn, scriptsOfServer, usingCopies } from "./scripts.ts";

const Groups = z.array(z.object({ matcher: z.string().nullish(), hooks: z.array(z.looseObject({})) }));

function hooksIn(file: Record<string, unknown>, skip: (what: string, why: string) => void): Hook[] {
  // People leave out the outer key.
  const bare = Object.fromEntries(Object.entries(file).filter(([key]) => HookEvent.safeParse(key).success));
  const events = isObject(file.hooks) && isObject(file.hooks.hooks) ? file.hooks.hooks : (file.hooks ?? bare);
  if (!isObject(events)) throw new Error("`hooks` must map events to lists");
  if (file.disableAllHooks === true) return [];
  const attempt = <Item>(event: string, define: () => Item[]): Item[] => {
    try {
      return define();
    } catch (error) {
      skip(`A hook for ${event.slice(0, 40)}`, whyNot(error));
      return [];
    }
  };
  return Object.entries(events).flatMap(([event, groups]) =>
    attempt(event, () => {
      if (!HookEvent.safeParse(event).success) throw new Error("Drydock has no such event");
      return Groups.parse(groups);
    }).flatMap(({ matcher, hooks }) =>
      hooks.flatMap(({ type = "command", command, timeout }) =>
        attempt(event, () => {
          if (type !== "command") throw new Error("only hooks of the type `command` can run");
          const pattern = matcher?.trim().replace(/^\*$/, "") || undefined;
          // Throws for what is no regular expression.
          new RegExp(pattern ?? "");
          return [Hook.parse({ event, matcher: pattern, command, timeout: Number(timeout) || undefined })];
        }),
      ),
    ),
  );
}

function toolIn(text: string, path: string, root: string): CustomTool {
  const { name, description, script, command, timeout, ...rest } = objectIn(text);
  if (typeof script !== "string" && command === undefined) throw new Error("it has neither `script` nor `command`");
  const beside = joinPath(posix.dirname(path), String(script)).slice(root.length);
  const tool = CustomTool.parse({
    name: name ?? posix.basename(path.replace(/\/tool\.json$/, ""), ".json"),
    description,
    parameters: rest.parameters ?? rest.input_schema ?? rest.inputSchema ?? { type: "object" },
    command: command ?? singleQuoted(`${ROOT_MARK}/${beside}`),
    timeout,
  });
  // Throws for a schema that no call could be checked against.
  z.fromJSONSchema(tool.parameters);
  return tool;
}

/** A part's hooks, tools and MCP servers, with a pack of the files that they run. */
export async function readCode(place: Place, { layout, plugin }: Part): Promise<Code[]> {
  const { source } = place;
  const root = plugin ? `${plugin.folder}/` : "";
  const filesAt = async (paths: string[]) => (await source.list(paths)).filter(({ path }) => paths.includes(path));
  const skipping = (path: string) => (what: string, why: string) =>
    place.problems.push(`${what} in ${source.show(path)} was skipped: ${why}.`);
  const hooks = await place.defineEach(await filesAt(layout.hooks), (text, path) =>
    hooksIn(objectIn(text), skipping(path)),
  );
  const isTool = ({ path }: Entry) =>
    layout.tools.some((folder) => /^\/([^/]+|[^/]+\/tool)\.json$/.test(path.replace(folder, "")));
  const tools = await place.defineEach((await source.list(layout.tools)).filter(isTool), (text, path) =>
    toolIn(text, path, root),
  );
  const servers = await place.defineEach(await filesAt(layout.mcp), (text, path) => {
    const file = objectIn(text);
    return serversIn(path.endsWith(MANIFEST) ? z.looseObject({}).parse(file.mcpServers) : file, skipping(path));
  });
  const mcp_servers = Object.fromEntries(servers.flat());
  const programs = [...hooks.flat(), ...tools];
  if (programs.length + servers.flat().length === 0) return [];

  const scripts = [
    ...programs.flatMap(({ command }) => scriptsIn(command)),
    ...Object.values(mcp_servers).flatMap(scriptsOfServer),
  ];
  const named = plugin ? [] : await filesAt([...new Set(scripts)]);
  const entries = new Map([...(await source.list(layout.scripts)), ...named].map((entry) => [entry.path, entry]));
  if (!fitsInPack([...entries.values()])) {
    place.problems.push(`The hooks, tools and MCP servers of ${source.show(root)} were skipped: ${TOO_MUCH}.`);
    return [];
  }
  const packed = [...entries.values()].map((entry) => ({ ...entry, as: entry.path.slice(root.length) }));
  const copies = new Set(entries.keys());
  const folders = layout.scripts.filter((folder) => packed.some(({ path }) => path.startsWith(`${folder}/`)));
  const rooted = <Program extends { command: string }>(programs: Program[], kind: string) =>
    place.atMost(programs, extensionLimits.files, kind).map((program) => ({
      ...program,
      command: plugin ? program.command : usingCopies(program.command, copies, folders),
    }));
  const code: Code = {
    plugin: plugin?.name,
    files: packed.length ? await place.pack(packed) : undefined,
    hooks: rooted(hooks.flat(), "hooks"),
    tools: rooted(tools, "tools"),
    mcp_servers,
  };
  return [code];
}
