import { DrydockError } from "../../protocol/errors.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { serialize } from "../../protocol/storage.ts";
import type { Snapshot } from "../../protocol/workspace.ts";
import type { Handlers } from "../api/handler.ts";
import { download, upload } from "../artifacts/transfer.ts";
import { fence } from "../identity/access.ts";
import type { Plane } from "../plane.ts";
import type { Draft } from "./draft.ts";
import { workspaceOf } from "./record.ts";

export const snapshotRoutes = ({ database: { sql, locking }, sessions, blobs }: Plane) =>
  ({
    async "GET /v1/sessions/{session}/snapshot"({ session }) {
      const { source } = await session();
      // Waits for a collection that may be deleting its packs.
      const newest = sql.selectFrom("sources").select("snapshot").where("source", "=", source);
      const row = await locking(newest, "wait").executeTakeFirst();
      return { snapshot: row ? JSON.parse(row.snapshot) : null };
    },

    async "PUT /v1/sessions/{session}/snapshot"({ caller, params, body }) {
      await sessions.change(params.session, async (draft) => {
        const { session } = draft;
        fence(caller, session);
        const fromJob = caller.kind === "job";
        if (fromJob && workspaceOf(session).kind !== "git") {
          throw new DrydockError(
            "forbidden",
            "Only the client sends this session's files. Wait for its snapshot event.",
          );
        }
        const awaited = session.state.awaits_snapshot;
        if (!awaited && session.state.snapshot === digestOf(body)) return;
        if (!awaited && !fromJob) {
          throw new DrydockError(
            "conflict",
            "This session awaits no snapshot. Send a prompt with sends_snapshot first.",
          );
        }
        await takeSnapshot(draft, body);
      });
      return {};
    },

    async "POST /v1/sessions/{session}/packs"({ caller, params, body }) {
      const kept = await upload(blobs, body, (blob) =>
        sessions.change(params.session, async ({ tx, session }) => {
          fence(caller, session);
          const created_at = Date.now();
          return tx
            .insertInto("packs")
            .values({ source: session.source, created_at, ...blob })
            .onConflict((conflict) => conflict.columns(["source", "sha256"]).doUpdateSet({ created_at }))
            .returning(["blob", "sha256"])
            .executeTakeFirstOrThrow();
        }),
      );
      return { pack: kept.sha256 };
    },

    async "GET /v1/sessions/{session}/packs/{pack}"({ session, params: { pack } }) {
      const { source } = await session();
      const packs = sql.selectFrom("packs").selectAll().where("source", "=", source);
      const found = await packs.where("sha256", "=", pack).executeTakeFirst();
      if (!found)
        throw new DrydockError("not_found", `This session's source has no pack ${pack}. Send the snapshot again.`);
      return download(blobs, found, `${pack}.pack`);
    },
  }) satisfies Partial<Handlers>;

async function takeSnapshot(draft: Draft, snapshot: Snapshot): Promise<void> {
  const { tx, session } = draft;
  const { source } = session;
  // First, since holding the source's row keeps its packs from being collected.
  const newest = { snapshot: serialize(snapshot) };
  await tx
    .insertInto("sources")
    .values({ source, ...newest })
    .onConflict((conflict) => conflict.column("source").doUpdateSet(newest))
    .execute();
  const packs = tx.selectFrom("packs").select("sha256").where("source", "=", source);
  const held = snapshot.packs.length > 0 ? await packs.where("sha256", "in", snapshot.packs).execute() : [];
  const missing = snapshot.packs.find((pack) => !held.some(({ sha256 }) => sha256 === pack));
  if (missing) throw new DrydockError("invalid", `This session's source has no pack ${missing}. Upload it first.`);

  session.state.awaits_snapshot = false;
  session.state.snapshot = digestOf(snapshot);
  draft.append({ type: "snapshot", snapshot });
}
