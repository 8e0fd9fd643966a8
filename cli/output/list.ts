import { printJson, printTable, say } from "./print.ts";

/** JSON lines, or a table with a column for each of `columns`, or `whenEmpty`. */
export function printList<Item>(
  items: Item[],
  { json }: { json?: boolean },
  columns: Record<string, (item: Item) => string>,
  whenEmpty = "There are none.",
): void {
  if (json) for (const item of items) printJson(item);
  else if (items.length === 0) say(whenEmpty);
  else printTable([Object.keys(columns), ...items.map((item) => Object.values(columns).map((cell) => cell(item)))]);
}
