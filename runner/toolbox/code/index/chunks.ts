import type { Definition } from "./syntax.ts";

const CHUNK_LINES = 60;

const LEADS_IN = /^\s*(\/\/|\/?\*|#|@)/;

/** Lines `first` to `last`, which belong to the definition at position `of`, or with -1 to none. */
export type Chunk = [first: number, last: number, of: number];

/** A short function is one chunk, whatever it defines inside. */
function standsAlone({ parent }: Definition, definitions: Definition[]): boolean {
  const around = definitions[parent];
  return around?.kind !== "function" || around.last - around.first >= CHUNK_LINES;
}

/** Cuts a file at its definitions, each with the comments above it. Every line is in exactly one chunk. */
export function chunksOf(lines: string[], definitions: Definition[]): Chunk[] {
  const owners = new Int32Array(lines.length).fill(-1);
  let floor = -1;
  for (const [position, definition] of definitions.entries()) {
    if (!standsAlone(definition, definitions)) continue;
    let { first } = definition;
    while (first - 1 > floor && LEADS_IN.test(lines[first - 1] ?? "")) first--;
    owners.fill(position, first, definition.last + 1);
    floor = definition.first;
  }
  const chunks: Chunk[] = [];
  for (const [line, owner] of owners.entries()) {
    const chunk = chunks.at(-1);
    const goesOn = chunk && (chunk[2] === owner || !/[^\s{}();,]/.test(lines[line] ?? ""));
    if (goesOn && line - chunk[0] < CHUNK_LINES) chunk[1] = line;
    else chunks.push([line, line, owner]);
  }
  return chunks;
}
