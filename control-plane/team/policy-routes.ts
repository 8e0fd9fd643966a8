import { DrydockError } from "../../protocol/errors.ts";
import { serialize, storableText } from "../../protocol/storage.ts";
import type { Handlers } from "../api/handler.ts";
import { audit } from "../audit/record.ts";
import { holdsRole } from "../identity/rights.ts";
import type { Plane } from "../plane.ts";
import { projectPolicy, withTrusted } from "./policy.ts";
import { readProject } from "./projects.ts";

export const policyRoutes = ({ database, database: { sql }, operators }: Plane) =>
  ({
    async "GET /v1/projects/{project}/policy"({ params: { project }, query }) {
      const own = (await readProject(sql, project)).policy;
      const policy = await withTrusted(sql, projectPolicy(operators.server.policy, own), project, query.config);
      return { policy, source: own ? "project" : "server" };
    },

    "PUT /v1/projects/{project}/policy": ({ caller, params: { project }, body: { policy } }) =>
      sql.transaction().execute(async (tx) => {
        const stored = { policy: policy && serialize(policy) };
        await tx.updateTable("projects").set(stored).where("name", "=", project).execute();
        await audit(tx, caller, policy ? "policy.set" : "policy.clear", project, { project, policy });
        return {};
      }),

    async "GET /v1/projects/{project}/grants"({ caller, params: { project } }) {
      const grants = await sql
        .selectFrom("grants")
        .select(["id", "owner as user", "key as subject", "created_at"])
        .where("project", "=", project)
        .$if(!holdsRole(caller, project, "admin"), (all) => all.where("owner", "=", caller.name))
        .orderBy("created_at")
        .execute();
      return { grants };
    },

    "DELETE /v1/projects/{project}/grants/{grant}": ({ caller, params: { project, grant } }) =>
      sql.transaction().execute(async (tx) => {
        const all = tx.deleteFrom("grants").where("project", "=", project).where("id", "=", grant);
        const allowed = holdsRole(caller, project, "admin") ? all : all.where("owner", "=", caller.name);
        const revoked = await allowed.returning(["owner as user", "key as subject"]).executeTakeFirst();
        if (!revoked) {
          throw new DrydockError("not_found", `You have no grant ${grant}. List them with \`agent policy grants\`.`);
        }
        await audit(tx, caller, "grant.revoke", grant, { project, ...revoked });
        return {};
      }),

    async "GET /v1/projects/{project}/trust"({ params: { project } }) {
      const trusts = sql.selectFrom("trusts").select(["config", "repository", "author", "created_at"]);
      return { trusted: await trusts.where("project", "=", project).orderBy("repository").execute() };
    },

    "PUT /v1/projects/{project}/trust/{config}": ({ caller, params: { project, config }, body }) =>
      sql.transaction().execute(async (tx) => {
        const repository = storableText(body.repository);
        await database.excludeReplicas(tx);
        await tx
          .deleteFrom("trusts")
          .where("project", "=", project)
          .where((eb) => eb("config", "=", config).or("repository", "=", repository))
          .execute();
        const granted = { author: caller.name, created_at: Date.now(), policy: serialize(body.policy) };
        await tx
          .insertInto("trusts")
          .values({ project, config, repository, ...granted })
          .execute();
        await audit(tx, caller, "trust.grant", repository, { project, config, policy: body.policy });
        return {};
      }),

    "DELETE /v1/projects/{project}/trust/{config}": ({ caller, params: { project, config } }) =>
      sql.transaction().execute(async (tx) => {
        const trusts = tx.deleteFrom("trusts").where("project", "=", project).where("config", "=", config);
        const revoked = await trusts.returning("repository").executeTakeFirst();
        if (revoked) await audit(tx, caller, "trust.revoke", revoked.repository, { project, config });
        return {};
      }),
  }) satisfies Partial<Handlers>;
