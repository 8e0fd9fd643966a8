import { digestOf } from "../../protocol/sha256.ts";
import type { Sql } from "../store/database.ts";
import { CLOCK_SKEW_SECONDS, ID_TOKEN_AGE_SECONDS } from "./provider.ts";

const REMEMBERED_MS = (ID_TOKEN_AGE_SECONDS + 3 * CLOCK_SKEW_SECONDS) * 1000;

/** False if any replica has taken it before. It is known by its signed part, as a signature has several spellings. */
export async function spend(tx: Sql, idToken: string): Promise<boolean> {
  const now = Date.now();
  await tx.deleteFrom("spent_id_tokens").where("forget_at", "<", now).execute();
  const { numInsertedOrUpdatedRows } = await tx
    .insertInto("spent_id_tokens")
    .values({ hash: digestOf(idToken.split(".", 2)), forget_at: now + REMEMBERED_MS })
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  return Boolean(numInsertedOrUpdatedRows);
}
