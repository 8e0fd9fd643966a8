import { extensionLimits, type Layout } from "../extension-files.ts";
import { isObject } from "../is-object.ts";
import { joinPath } from "../resolve-path.ts";
import { objectIn } from "./json.ts";
import { fitsInPack, foldersIn, type Place, TOO_MUCH } from "./place.ts";

/** A place's own files, or one of its plugins. */
export interface Part {
  layout: Layout;
  plugin?: { name: string; folder: string };
}

export const MANIFEST = ".claude-plugin/plugin.json";

/** A manifest may name further paths, and may hold the hooks and the servers itself. */
function layoutOf(folder: string, manifest: Record<string, unknown>): Layout {
  const paths = (key: string, usual: string) => {
    const given = [manifest[key]]
      .flat()
      .flatMap((path) => (isObject(path) ? MANIFEST : typeof path === "string" ? path : []));
    const inside = [usual, ...given].map((path) => joinPath(folder, joinPath("/", path)).replace(/\/$/, ""));
    return [...new Set(inside)];
  };
  return {
    agents: paths("agents", "agents"),
    skills: paths("skills", "skills"),
    commands: paths("commands", "commands"),
    tools: paths("tools", "tools"),
    hooks: paths("hooks", "hooks/hooks.json"),
    mcp: paths("mcpServers", ".mcp.json"),
    plugins: [],
    scripts: [folder],
  };
}

export async function pluginsOf(place: Place, layout: Layout): Promise<Part[]> {
  const parts: Part[] = [];
  for (const parent of layout.plugins) {
    for (const [name, entries] of foldersIn(parent, await place.source.list([parent]))) {
      const folder = `${parent}/${name}`;
      if (!/^[\w.-]{1,64}$/.test(name)) place.skip(folder, "name a plugin's folder with letters, digits and hyphens");
      else if (!fitsInPack(entries)) place.skip(folder, TOO_MUCH);
      else {
        const manifests = entries.filter(({ path }) => path === `${folder}/${MANIFEST}`);
        const [manifest = {}] = await place.defineEach(manifests, objectIn);
        parts.push({ layout: layoutOf(folder, manifest), plugin: { name, folder } });
      }
    }
  }
  return place.atMost(parts, extensionLimits.plugins, "plugins");
}

export const namedIn = ({ plugin }: Part, name: string) => (plugin ? `${plugin.name}:${name}` : name);
