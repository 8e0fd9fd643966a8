import { type AutocompleteItem, type AutocompleteProvider, fuzzyFilter } from "@earendil-works/pi-tui";
import { toText } from "../../../protocol/tree-paths.ts";
import { agentHome } from "../../home.ts";
import { inert } from "../../output/print.ts";
import { listFiles } from "../../tree/listing.ts";
import type { Tree } from "../../tree/locate.ts";
import { Shadow } from "../../tree/shadow.ts";
import type { App } from "../app.ts";
import { resourceMentions } from "../commands/mcp.ts";
import { mention } from "./images.ts";

const LISTING_KEPT_MS = 10_000;
const MOST_RANKED = 2000;
const MOST_OFFERED = 50;

const wordBefore = (lines: string[], row: number, column: number) =>
  (row ? /(?<!\S)@\S*$/ : /^\/[\w:.-]*$|(?<!\S)@\S*$/).exec(lines[row]?.slice(0, column) ?? "")?.[0];

/** The files that the agent is given, from where its commands start. */
async function filesOf(tree: Tree): Promise<string[]> {
  const shadow = new Shadow(tree, agentHome());
  const below = tree.source.subdirectory && `${tree.source.subdirectory}/`;
  return (await listFiles(shadow, []))
    .map(toText)
    .flatMap((path) =>
      path.startsWith(below) && inert(path) === path && !/[\n\t]/.test(path) ? path.slice(below.length) : [],
    );
}

/** Ranking is slow, so in a large project only the paths that hold the very words get that far. */
function ranked(files: string[], query: string): string[] {
  const lower = query.toLowerCase();
  const likely = files.length > MOST_RANKED ? files.filter((path) => path.toLowerCase().includes(lower)) : files;
  return fuzzyFilter(likely.slice(0, MOST_RANKED), query, (path) => path).slice(0, MOST_OFFERED);
}

/** Completes `/command` and `@file`. */
export function completion(app: App): AutocompleteProvider {
  let listing: { files: Promise<string[]>; until: number } | undefined;

  async function itemsFor(word: string): Promise<AutocompleteItem[]> {
    const query = word.slice(1);
    if (word.startsWith("/")) {
      const named = app.commands.filter(({ name }) => name.startsWith(query));
      return named.map(({ name, about }) => ({ value: `/${name}`, label: `/${name}`, description: about() }));
    }
    const resources = resourceMentions(app.mcpReports).filter((name) => query && name.startsWith(query));
    const offered = resources.slice(0, MOST_OFFERED).map((name) => ({ value: `@${name}`, label: name }));
    if (!app.tree) return offered;
    if (!listing || listing.until < Date.now())
      listing = { files: filesOf(app.tree).catch(() => []), until: Date.now() + LISTING_KEPT_MS };
    const files = ranked(await listing.files, query).map((path) => ({ value: mention(path), label: path }));
    return query.includes(":") ? [...offered, ...files] : [...files, ...offered];
  }

  return {
    async getSuggestions(lines, row, column) {
      const prefix = wordBefore(lines, row, column);
      const items = prefix ? await itemsFor(prefix) : [];
      return prefix && items.length ? { items, prefix } : null;
    },
    applyCompletion(lines, cursorLine, cursorCol, { value }, prefix) {
      // Fast typing can get ahead of the list.
      if (wordBefore(lines, cursorLine, cursorCol) !== prefix) return { lines, cursorLine, cursorCol };
      const line = lines[cursorLine] ?? "";
      const start = `${line.slice(0, cursorCol - prefix.length)}${value} `;
      return { lines: lines.with(cursorLine, start + line.slice(cursorCol)), cursorLine, cursorCol: start.length };
    },
  };
}
