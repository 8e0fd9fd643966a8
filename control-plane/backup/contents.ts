/** What a backup holds. */
export class Contents {
  readonly rows = new Map<string, number>();
  blobs = 0;

  constructor(readonly createdAt: number) {}

  count(table: string, rows: number): void {
    this.rows.set(table, (this.rows.get(table) ?? 0) + rows);
  }
}

/**
 * Whoever held the signing keys could forge job tokens. A restored server makes its own key, which also ends every earlier token:
 * an epoch alone would not, since the restored log hands out again the epochs that came after the backup.
 * It makes its own mark for blobs too, so that it never collects those of the original from a shared bucket.
 */
export const NEVER_COPIED = ["signing_keys", "collector"];
