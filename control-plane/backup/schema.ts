import Libsql from "libsql";
import { z } from "zod";
import type { Migrations } from "../store/migrations.ts";

interface Column {
  name: string;
  isText: boolean;
  value: z.ZodType;
}

export interface Table {
  name: string;
  columns: Column[];
  /** The columns of the primary key, in its order. */
  key: string[];
  /** How many rows the migrations put in it. */
  seeded: number;
}

/** The column types that both databases return alike. */
const valueOfType = { text: z.string(), integer: z.int32(), bigint: z.int(), "double precision": z.number() };

const ColumnInfo = z.object({
  name: z.string(),
  type: z.string().toLowerCase().pipe(z.object(valueOfType).keyof()),
  notnull: z.int(),
  pk: z.int(),
});

export const newestFormat = (migrations: Migrations) => migrations({ byteOrder: "binary" }).length;

/**
 * The tables of a format, found by running its migrations in memory. So a new table is never forgotten, and another
 * program's tables in the same database are never touched.
 */
export function tablesOf(migrations: Migrations, format: number): Table[] {
  const model = new Libsql(":memory:");
  try {
    for (const statement of migrations({ byteOrder: "binary" }).slice(0, format).flat()) model.exec(statement);
    const names = model.prepare("select name from sqlite_schema where type = 'table' order by name").pluck().all();
    const columns = model.prepare("select * from pragma_table_info(?) order by pk, name");
    return names.map(String).map((name) => ({
      ...describeTable(name, z.array(ColumnInfo).parse(columns.all([name]))),
      seeded: model.prepare(`select 1 from ${name}`).all().length,
    }));
  } finally {
    model.close();
  }
}

function describeTable(name: string, columns: z.infer<typeof ColumnInfo>[]): Omit<Table, "seeded"> {
  const key = columns.filter(({ pk }) => pk).map((column) => column.name);
  if (key.length === 0) throw new Error(`The table ${name} has no primary key, so it cannot be read in pages.`);
  return {
    name,
    key,
    columns: columns.map(({ name, type, notnull, pk }) => ({
      name,
      isText: type === "text",
      value: notnull || pk ? valueOfType[type] : valueOfType[type].nullable(),
    })),
  };
}

export const columnNames = (table: Table) => table.columns.map((column) => column.name);
