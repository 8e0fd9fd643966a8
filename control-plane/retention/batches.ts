/** The most that one statement of a collection reads or deletes by key. */
export const BATCH = 200;

export async function* inBatches<Item>(items: AsyncIterable<Item> | Iterable<Item>): AsyncGenerator<Item[]> {
  let batch: Item[] = [];
  for await (const item of items) {
    if (batch.push(item) < BATCH) continue;
    yield batch;
    batch = [];
  }
  if (batch.length > 0) yield batch;
}

/** Walks through rows in the order of their ids. `page` gives the next few after an id. */
export async function* eachId(page: (after: string) => Promise<{ id: string }[]>): AsyncGenerator<string> {
  for (let rows = await page(""); rows.length > 0; rows = await page(rows.at(-1)?.id ?? "")) {
    for (const { id } of rows) yield id;
  }
}
