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
 * Whoever held these could forge job tokens. A restored server makes its own key, which also ends every earlier token:
 * an epoch alone would not, since the restored log hands out again the epochs that came after the backup.
 */
export const NEVER_COPIED = "signing_keys";
