import type { Artifact, ArtifactKind } from "../../protocol/artifacts.ts";
import { DrydockError } from "../../protocol/errors.ts";
import type { Handlers } from "../api/handler.ts";
import type { Plane } from "../plane.ts";
import { requireLease, type SessionRecord } from "../sessions/record.ts";
import type { Sql } from "../store/database.ts";
import type { Chunks } from "./blobs.ts";
import { download, upload } from "./transfer.ts";

const find = (sql: Sql, session: string, name: string) =>
  sql.selectFrom("artifacts").selectAll().where("session_id", "=", session).where("name", "=", name).executeTakeFirst();

export const artifactRoutes = ({ database: { sql }, sessions, blobs }: Plane) =>
  ({
    async "GET /v1/sessions/{session}/artifacts"({ params, query: { kind } }) {
      const artifacts = await sql
        .selectFrom("artifacts")
        .select(["name", "kind", "size", "sha256"])
        .where("session_id", "=", params.session)
        .where("kind", kind ? "=" : "!=", kind ?? "checkpoint")
        .orderBy("position")
        .execute();
      return { artifacts };
    },

    async "GET /v1/sessions/{session}/artifacts/{name}"({ params: { session, name } }) {
      const artifact = await find(sql, session, name);
      if (artifact) return download(blobs, artifact, name);
      throw new DrydockError("not_found", `This session has no artifact ${name}. List them with \`agent artifacts\`.`);
    },

    "PUT /v1/jobs/{session}/artifacts/{name}": ({ caller: { claims }, params, query: { kind }, body }) =>
      storeArtifact({ sessions, blobs }, { ...params, kind }, body, (session) => requireLease(session, claims.epoch)),
  }) satisfies Partial<Handlers>;

/** `permit` is given the locked session, and throws if the artifact may no longer be added. */
export async function storeArtifact(
  { sessions, blobs }: Pick<Plane, "sessions" | "blobs">,
  { session: id, name, kind }: { session: string; name: string; kind: ArtifactKind },
  body: Chunks,
  permit: (session: SessionRecord) => void,
): Promise<Artifact> {
  const { size, sha256 } = await upload(blobs, body, (blob) =>
    sessions.change(id, async ({ tx, session }) => {
      permit(session);
      const earlier = await find(tx, id, name);
      if (earlier?.sha256 === blob.sha256 && earlier.kind === kind) return earlier;
      if (earlier) throw new DrydockError("conflict", `The artifact ${name} holds something else. Use another name.`);
      const row = { session_id: id, name, kind, position: ++session.state.artifacts, ...blob };
      await tx.insertInto("artifacts").values(row).execute();
      return row;
    }),
  );
  return { name, kind, size, sha256 };
}
