import type { z } from "zod";
import { DrydockError } from "../../protocol/errors.ts";
import type { Submitted } from "../../protocol/sessions.ts";
import { digestOf } from "../../protocol/sha256.ts";
import type { UserCaller } from "../identity/callers.ts";
import type { Sql } from "../store/database.ts";

export type Receipt = z.output<typeof Submitted>;

/** Records the receipt under the idempotency key, or returns the one already there. A twin in flight is waited for. */
export async function reserve(
  tx: Sql,
  by: { caller: UserCaller; idempotencyKey: string | undefined },
  asked: unknown,
  receipt: Receipt,
): Promise<Receipt | undefined> {
  if (by.idempotencyKey === undefined) return undefined;
  const identity = { owner: by.caller.name, key: digestOf(by.idempotencyKey) };
  const request = digestOf(asked);
  const { numInsertedOrUpdatedRows } = await tx
    .insertInto("submissions")
    .values({ ...identity, request, ...receipt })
    .onConflict((conflict) => conflict.doNothing())
    .executeTakeFirstOrThrow();
  if (numInsertedOrUpdatedRows) return undefined;
  const earlier = await tx
    .selectFrom("submissions")
    .selectAll()
    .where((eb) => eb.and(identity))
    .executeTakeFirstOrThrow();
  if (earlier.request === request) return { session_id: earlier.session_id, seq: earlier.seq };
  throw new DrydockError("conflict", "This Idempotency-Key was used for a different request. Send a new key.");
}
