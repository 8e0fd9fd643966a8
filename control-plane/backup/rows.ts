import { sql } from "kysely";
import type { Sql } from "../store/database.ts";
import { PAGE } from "./archive.ts";
import { columnNames, type Table } from "./schema.ts";

/** Values in the order of the table's columns. */
export type Row = unknown[];

export const fieldsOf = ({ columns }: Table, rows: Row[]) =>
  rows.map((row) => Object.fromEntries(columns.map(({ name }, index) => [name, row[index]])));

const list = (names: string[]) => sql.join(names.map((name) => sql.id(name)));

/** Every row, in pages bounded by bytes as well as by count, since one event can be megabytes long. */
export async function* pagesOf(tx: Sql, table: Table): AsyncGenerator<Row[]> {
  const [names, key] = [columnNames(table), list(table.key)];
  const texts = table.columns.filter((column) => column.isText);
  const lengths = texts.map(({ name }) => sql`coalesce(octet_length(${sql.id(name)}), 0)`);
  const bytes = sql.join([sql`0`, ...lengths], sql` + `);

  for (let after = sql``; ; ) {
    const ahead = sql`from ${sql.id(table.name)} ${after} order by ${key}`;
    const sizes = await sql<{ bytes: number }>`select ${bytes} as bytes ${ahead} limit ${PAGE.rows}`.execute(tx);
    let [count, room] = [0, PAGE.bytes];
    for (const row of sizes.rows) {
      if (room <= 0) break;
      room -= row.bytes;
      count++;
    }
    const { rows } = await sql<Record<string, unknown>>`select ${list(names)} ${ahead} limit ${count}`.execute(tx);
    const last = rows.at(-1);
    if (!last) return;
    yield rows.map((row) => names.map((name) => row[name]));
    after = sql`where (${key}) > (${sql.join(table.key.map((name) => last[name]))})`;
  }
}

export async function insertRows(tx: Sql, table: Table, rows: Row[]): Promise<void> {
  const values = sql.join(rows.map((row) => sql`(${sql.join(row)})`));
  await sql`insert into ${sql.id(table.name)} (${list(columnNames(table))}) values ${values}`.execute(tx);
}

export const isUsed = async (tx: Sql, table: Table) =>
  (await sql`select 1 from ${sql.id(table.name)} limit ${table.seeded + 1}`.execute(tx)).rows.length > table.seeded;
