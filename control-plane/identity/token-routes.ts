import { DrydockError } from "../../protocol/errors.ts";
import type { Handlers } from "../api/handler.ts";
import { audit } from "../audit/record.ts";
import type { Plane } from "../plane.ts";
import { readProject } from "../team/projects.ts";
import { lockUser } from "../team/users.ts";
import type { UserCaller } from "./callers.ts";
import { stopMadeWith } from "./made-with.ts";
import { requireRole, usualProjectOf } from "./rights.ts";
import { describeToken, endTokens, issueToken, leasedWith } from "./tokens.ts";

function requireUnconfined({ confinedTo }: UserCaller): void {
  if (!confinedTo) return;
  throw new DrydockError("forbidden", "A token confined to projects cannot manage tokens. Use an unconfined one.");
}

export function tokenRoutes(plane: Plane) {
  const { database, sessions } = plane;
  const revoke = (caller: UserCaller, id: string, alone: boolean) =>
    sessions.transact(async (tx, open) => {
      const token = await tx.selectFrom("tokens").selectAll().where("id", "=", id).executeTakeFirst();
      if (!token || !(caller.admin || token.owner === caller.name)) {
        throw new DrydockError("not_found", `You have no token ${id}. List them with \`agent tokens\`.`);
      }
      await database.excludeReplicas(tx);
      const made = alone ? { tokens: [], schedules: [], webhooks: [] } : await stopMadeWith(plane, tx, caller, id);
      const ids = [id, ...made.tokens];
      const ended = await tx.selectFrom("tokens").select(["id", "owner", "label"]).where("id", "in", ids).execute();
      const leased = (await leasedWith(tx, ids).execute()).map((session) => session.id);
      await endTokens(plane, tx, ids, (await sessions.lock(tx, leased)).map(open));
      for (const { id, owner, label } of ended) await audit(tx, caller, "token.revoke", id, { user: owner, label });
      return made;
    });

  return {
    "GET /v1/whoami": ({ caller, caller: { token, confinedTo, readOnly } }) => ({
      name: caller.name,
      admin: caller.admin,
      roles: Object.fromEntries(caller.roles),
      usual_project: usualProjectOf(caller),
      token: { id: token.id, projects: confinedTo, read_only: readOnly, expires_at: token.expiresAt },
    }),

    "POST /v1/logout"({ caller }) {
      if (caller.token.expiresAt !== null) return revoke(caller, caller.token.id, true).then(() => ({}));
      throw new DrydockError("conflict", "The first admin token cannot be revoked. Change AGENT_ADMIN_TOKEN instead.");
    },

    async "GET /v1/tokens"({ caller }) {
      requireUnconfined(caller);
      const all = database.sql.selectFrom("tokens").selectAll().orderBy("created_at");
      const rows = await (caller.admin ? all : all.where("owner", "=", caller.name)).execute();
      return { tokens: rows.map(describeToken) };
    },

    "POST /v1/tokens"({ caller, body: { user = caller.name, projects = null, seconds, ...asked } }) {
      requireUnconfined(caller);
      if (!caller.admin && (asked.kind === "runner" || user !== caller.name)) {
        throw new DrydockError("forbidden", "Only a server admin makes tokens for runners or other users. Ask one.");
      }
      if (asked.kind === "runner" && asked.read_only) {
        throw new DrydockError("invalid", "A runner's token cannot be read-only. Leave that out.");
      }
      // Otherwise a token could renew itself for ever.
      const latest = (!caller.admin && caller.token.expiresAt) || Number.POSITIVE_INFINITY;
      const expires_at = Math.min(Date.now() + seconds * 1000, latest);
      return database.sql.transaction().execute(async (tx) => {
        // A revocation either finds the new token, or has already ended the one that asks.
        await database.excludeReplicas(tx);
        const maker = tx.selectFrom("tokens").select("id").where("id", "=", caller.token.id);
        if (caller.token.expiresAt !== null && !(await maker.executeTakeFirst())) {
          throw new DrydockError("unauthenticated", "This token has just been revoked. Run `agent login`.");
        }
        if ((await lockUser(database, tx, user)).disabled) {
          throw new DrydockError("conflict", `${user} is disabled. Enable them first with \`agent users enable\`.`);
        }
        for (const project of projects ?? []) {
          requireRole(caller, project, "viewer");
          await readProject(tx, project);
        }
        const token = { ...asked, user, projects, expires_at };
        const issued = await issueToken(tx, token);
        await audit(tx, caller, "token.create", issued.id, token);
        return issued;
      });
    },

    "DELETE /v1/tokens/{token}"({ caller, params, query }) {
      requireUnconfined(caller);
      return revoke(caller, params.token, query.made === "keep");
    },

    "POST /v1/keys/rotate": ({ caller }) =>
      plane.tokens.keys.rotate((tx, kid) => audit(tx, caller, "signing_key.rotate", kid)),
  } satisfies Partial<Handlers>;
}
