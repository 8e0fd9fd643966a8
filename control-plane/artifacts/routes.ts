import { DrydockError } from "../../protocol/errors.ts";
import type { Handlers } from "../api/handler.ts";
import type { Plane } from "../plane.ts";
import { requireLease } from "../sessions/record.ts";
import type { Sql } from "../store/database.ts";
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

    async "PUT /v1/jobs/{session}/artifacts/{name}"({ caller: { claims }, params: { name }, query: { kind }, body }) {
      const { size, sha256 } = await upload(blobs, body, (blob) =>
        sessions.change(claims.sub, async ({ tx, session }) => {
          requireLease(session, claims.epoch);
          const earlier = await find(tx, session.id, name);
          if (earlier?.sha256 === blob.sha256 && earlier.kind === kind) return earlier;
          if (earlier)
            throw new DrydockError("conflict", `The artifact ${name} holds something else. Use another name.`);
          const row = { session_id: session.id, name, kind, position: ++session.state.artifacts, ...blob };
          await tx.insertInto("artifacts").values(row).execute();
          return row;
        }),
      );
      return { name, kind, size, sha256 };
    },
  }) satisfies Partial<Handlers>;
