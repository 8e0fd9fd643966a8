import { DrydockError } from "../../protocol/errors.ts";
import type { GitCredential, RepositoryAuth } from "../../protocol/repositories.ts";
import type { RunSettings } from "../../protocol/settings.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { serialize } from "../../protocol/storage.ts";
import type { Handlers } from "../api/handler.ts";
import { audit } from "../audit/record.ts";
import type { Plane } from "../plane.ts";
import { gitScope } from "../secrets/scope.ts";
import { requireLease, type SessionRecord, workspaceOf } from "../sessions/record.ts";
import type { Tables } from "../store/tables.ts";
import { bindingFor, secretOf, writableBinding } from "./access.ts";
import { bindable, isGitHub, locate, placeOf } from "./matching.ts";

export function repositoryRoutes({ database: { sql }, sessions, secrets, operators }: Plane) {
  const ofProject = (project: string) => sql.selectFrom("repositories").selectAll().where("project", "=", project);

  async function credentialOf(row: Tables["repositories"], url: string, write: boolean): Promise<GitCredential> {
    const secret = await secretOf(secrets, row);
    const auth: RepositoryAuth = JSON.parse(row.auth);
    if (auth.kind !== "github_app") return { ...auth, secret };
    const { installationToken } = await import("./github-app.ts");
    const request = { ...auth, privateKey: secret, repository: new URL(url), write, ca: operators.server.ca };
    return { kind: "token", username: "x-access-token", secret: await installationToken(request) };
  }

  async function leasable(session: SessionRecord, url: string, write: boolean) {
    const source = workspaceOf(session);
    if (source.kind !== "git" || (source.foreign && url !== source.url)) return undefined;
    if (write) {
      const job = sql.selectFrom("jobs").select("settings").where("session_id", "=", session.id);
      const { push }: RunSettings = JSON.parse((await job.executeTakeFirstOrThrow()).settings);
      if (push && url === source.url) return writableBinding(sql, session.project, url);
      throw new DrydockError("forbidden", `Nobody asked this run to push to ${url}. Send the prompt with --push.`);
    }
    const found = await bindingFor(sql, session.project, url);
    // Or anybody's repository could bring the project's private code into its workspace, as a submodule.
    return url === source.url || (await bindingFor(sql, session.project, source.url)) ? found : undefined;
  }

  return {
    async "GET /v1/projects/{project}/repositories"({ params: { project } }) {
      const rows = await ofProject(project).orderBy("url").execute();
      return {
        repositories: rows.map(({ url, prefix, write, auth, author, created_at }) => {
          return { url, prefix: Boolean(prefix), write: Boolean(write), auth: JSON.parse(auth), author, created_at };
        }),
      };
    },

    async "PUT /v1/projects/{project}/repositories"({ caller, params: { project }, body }) {
      const { url, auth, prefix, write } = body;
      const located = bindable(body);
      if (auth.kind === "github_app" && !isGitHub(located) && !caller.admin) {
        const message = `The server itself would call ${located.host} for the App's tokens. Ask a server admin to bind it.`;
        throw new DrydockError("forbidden", message);
      }
      const key = { project, place: placeOf(located), prefix: prefix ? 1 : 0 } as const;
      // By kind too, so that an App's key is never taken for a token while one replaces the other.
      const secret = `GIT_${digestOf([key, auth.kind]).slice(0, 24)}`;
      await secrets.set(caller, gitScope(project), secret, body.secret);
      const earlier = await ofProject(project)
        .where((eb) => eb.and(key))
        .executeTakeFirst();
      const row = { url, secret, auth: serialize(auth), write: write ? 1 : 0, author: caller.name } as const;
      await sql.transaction().execute(async (tx) => {
        const created_at = Date.now();
        await tx
          .insertInto("repositories")
          .values({ ...key, ...row, host: located.hostname, created_at })
          .onConflict((on) => on.columns(["project", "place", "prefix"]).doUpdateSet({ ...row, created_at }))
          .execute();
        await audit(tx, caller, "repository.bind", url, { project, prefix, write, auth: auth.kind });
      });
      if (earlier && earlier.secret !== secret) await secrets.remove(caller, gitScope(project), earlier.secret);
      return {};
    },

    async "DELETE /v1/projects/{project}/repositories"({ caller, params: { project }, query: { url } }) {
      const located = locate(url);
      const key = { project, place: located ? placeOf(located) : "" };
      // The secrets go first: one that outlived its binding could not be found again.
      for (const { secret } of await ofProject(project).where("place", "=", key.place).execute()) {
        await secrets.remove(caller, gitScope(project), secret);
      }
      return sql.transaction().execute(async (tx) => {
        const deleting = tx.deleteFrom("repositories").where((eb) => eb.and(key));
        const removed = (await deleting.executeTakeFirstOrThrow()).numDeletedRows > 0;
        if (removed) await audit(tx, caller, "repository.unbind", url, { project });
        return { removed };
      });
    },

    async "POST /v1/jobs/{session}/repositories"({ caller, session, body: { url, write } }) {
      const { sub, epoch } = caller.claims;
      const record = await session();
      requireLease(record, epoch);
      const { project } = record;
      const found = await leasable(record, url, write);
      if (!found) return { bound: null };
      const credential = await credentialOf(found.row, found.url, write);
      // Vault or GitHub may have taken a while.
      requireLease(await sessions.read(sub), epoch);
      await audit(sql, caller, "repository.lease", found.url, { project, epoch, write });
      return { bound: { url: found.url, credential } };
    },
  } satisfies Partial<Handlers>;
}
