import { Readable } from "node:stream";
import { keyIdOf, signReceipt } from "../../protocol/receipt.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import type { Handlers } from "../api/handler.ts";
import { storeArtifact } from "../artifacts/routes.ts";
import type { Plane } from "../plane.ts";
import { requireLease } from "../sessions/record.ts";
import { Testimony } from "./statement.ts";

async function testimonyOf({ sessions }: Plane, id: string, epoch: number): Promise<Testimony> {
  const session = await sessions.read(id);
  requireLease(session, epoch);
  const testimony = new Testimony();
  for await (const event of sessions.events(id, 0, session.last_seq)) testimony.apply(event);
  for (const child of testimony.children) {
    const { last_seq } = await sessions.read(child);
    for await (const event of sessions.events(child, 0, last_seq, ["egress", "child_started"]))
      testimony.applyOfChild(event);
  }
  return testimony;
}

export const receiptRoutes = (plane: Plane) =>
  ({
    /** The runner sends nothing to be signed. */
    async "POST /v1/jobs/{session}/receipt"({ caller: { claims } }) {
      const { sub: session, epoch } = claims;
      const statement = (await testimonyOf(plane, session, epoch)).statement(session);
      const { privateKey } = await plane.tokens.keys.signer();
      // The signing keys are forgotten soon after they retire, and a receipt outlives that.
      const key = { kid: keyIdOf(privateKey), x: privateKey.export({ format: "jwk" }).x ?? "", created_at: Date.now() };
      await plane.database.sql
        .insertInto("receipt_keys")
        .values(key)
        .onConflict((conflict) => conflict.doNothing())
        .execute();
      const bytes = Buffer.from(`${JSON.stringify(signReceipt(statement, privateKey))}\n`);
      const name = `receipt-${sha256Of(bytes).slice(0, 12)}.json`;
      return storeArtifact(plane, { session, name, kind: "receipt" }, Readable.from([bytes]), (record) =>
        requireLease(record, epoch),
      );
    },

    async "GET /v1/receipt-keys"() {
      const rows = await plane.database.sql
        .selectFrom("receipt_keys")
        .select(["kid", "x"])
        .orderBy("created_at")
        .execute();
      return { keys: rows.map((row) => ({ kty: "OKP", crv: "Ed25519", ...row }) as const) };
    },
  }) satisfies Partial<Handlers>;
