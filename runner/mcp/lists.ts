import { z } from "zod";
import { mcpLimits } from "../../protocol/mcp/limits.ts";

const name = z.string().min(1).max(500);
const description = z
  .string()
  .transform((text) => text.slice(0, mcpLimits.descriptionChars))
  .catch("");

const items = {
  tools: z.object({
    name,
    description,
    inputSchema: z
      .record(z.string(), z.unknown())
      .refine((schema) => JSON.stringify(schema).length <= mcpLimits.schemaBytes, "its schema is too large")
      .nullish()
      .transform((schema) => ({ properties: {}, ...schema, type: "object" })),
  }),
  prompts: z.object({
    name,
    description,
    arguments: z
      .array(z.object({ name, required: z.boolean().optional() }))
      .max(100)
      .catch([]),
  }),
  resources: z.object({ uri: name, name: description, description }),
  resourceTemplates: z.object({ uriTemplate: name, description }),
};

export type ListName = keyof typeof items;
export type Item<Name extends ListName> = z.output<(typeof items)[Name]>;

/** Sends one request, and gives its result. */
type Ask = (method: string, params: Record<string, unknown>) => Promise<Record<string, unknown>>;

/** Every page of a list, up to the limits. An item that is malformed is left out, and the others stay. */
export async function readList<Name extends ListName>(list: Name, ask: Ask, log: (line: string) => void) {
  const method = list === "resourceTemplates" ? "resources/templates/list" : `${list}/list`;
  const found = new Map<string, Item<Name>>();
  const cursors = new Set<string>();
  let bytes = 0;
  for (let cursor: string | undefined; cursors.size < mcpLimits.pages; ) {
    const { [list]: page, nextCursor } = await ask(method, cursor === undefined ? {} : { cursor });
    for (const raw of Array.isArray(page) ? page.slice(0, 2 * mcpLimits.items) : []) {
      const { data, error } = items[list].safeParse(raw);
      if (!data) {
        log(`${method}: ${String(raw?.name).slice(0, 100)} was left out: ${error?.issues[0]?.message}`);
        continue;
      }
      bytes += JSON.stringify(data).length;
      if (found.size === mcpLimits.items || bytes > mcpLimits.listBytes) {
        log(`${method}: the list is too long, and was cut after ${found.size}`);
        return [...found.values()];
      }
      found.set("uri" in data ? data.uri : "name" in data ? data.name : data.uriTemplate, data as Item<Name>);
    }
    if (typeof nextCursor !== "string" || !nextCursor || cursors.has(nextCursor)) return [...found.values()];
    cursor = nextCursor;
    cursors.add(cursor);
  }
  log(`${method}: the list has over ${mcpLimits.pages} pages, and was cut`);
  return [...found.values()];
}
