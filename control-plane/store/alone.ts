import type { Database, Sql } from "./database.ts";

/** A transaction that takes turns with every other such one, on all replicas. */
export const alone = <Result>(database: Database, work: (tx: Sql) => Promise<Result>): Promise<Result> =>
  database.sql.transaction().execute(async (tx) => {
    await database.excludeReplicas(tx);
    return work(tx);
  });
