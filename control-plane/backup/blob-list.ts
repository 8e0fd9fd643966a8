import Libsql from "libsql";
import { z } from "zod";
import type { StoredBlob } from "../store/tables.ts";
import { fieldsOf, type Row } from "./rows.ts";
import { columnNames, type Table } from "./schema.ts";

/** A key becomes a file's name, so it may not be a path. */
const Reference = z.object({ blob: z.guid(), size: z.int().min(0), sha256: z.string() });

/** The blobs that rows name, each once. It is a nameless database that spills to disk, so memory does not grow. */
export class BlobList {
  private readonly file = new Libsql(":memory:");
  private readonly insert: Libsql.Statement;
  private readonly mark: Libsql.Statement;

  constructor() {
    this.file.exec(`pragma temp_store = file;
      create temporary table blobs (blob text primary key, size integer, sha256 text, written integer default 0)`);
    this.insert = this.file.prepare("insert or ignore into blobs (blob, size, sha256) values (:blob, :size, :sha256)");
    this.mark = this.file.prepare("update blobs set written = 1 where blob = ?");
  }

  /** Any table with a `blob` column holds `StoredBlob`s. */
  addFrom(table: Table, rows: Row[]): void {
    if (!columnNames(table).includes("blob")) return;
    for (const fields of fieldsOf(table, rows)) {
      if (fields.blob !== null) this.insert.run(Reference.parse(fields));
    }
  }

  markWritten(key: string): void {
    this.mark.run([key]);
  }

  /** Those not marked as written, or those that are, in the order of their keys. */
  *list(written: boolean): Generator<StoredBlob> {
    const page = this.file.prepare("select * from blobs where blob > ? and written = ? order by blob limit 500");
    for (let after: string | undefined = ""; after !== undefined; ) {
      const blobs: StoredBlob[] = z.array(Reference).parse(page.all([after, Number(written)]));
      yield* blobs;
      after = blobs.at(-1)?.blob;
    }
  }

  close(): void {
    this.file.close();
  }
}
