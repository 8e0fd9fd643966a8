import { DrydockError } from "../../protocol/errors.ts";
import { DAY_MS } from "../../protocol/limits.ts";
import type { OidcSettings } from "../../protocol/sign-in.ts";
import type { Call } from "../api/handler.ts";
import { audit } from "../audit/record.ts";
import type { Database, Sql } from "../store/database.ts";
import { lockUser } from "../team/users.ts";
import { type Account, join } from "./joining.ts";
import { Provider } from "./provider.ts";
import { spend } from "./spent-tokens.ts";
import { issueToken } from "./tokens.ts";

const userOf = async (sql: Sql, account: Account) =>
  (
    await sql
      .selectFrom("users")
      .select("name")
      .where((eb) => eb.and({ ...account }))
      .executeTakeFirst()
  )?.name;

/** Returns the function that turns an ID token into a token of this server. */
export function signInWith(database: Database, settings: OidcSettings) {
  const provider = new Provider(settings);
  return async ({ id_token, access_token, label }: Call<"POST /auth/oidc">["body"], address: string) => {
    const claims = await provider.verify(id_token);
    const account = { issuer: claims.iss, subject: claims.sub };
    const known = await userOf(database.sql, account);
    const sources = known ? [] : [claims, await provider.userInfo(access_token, claims.sub)];

    // A refusal is returned rather than thrown, so that its audit entry is committed.
    const outcome = await database.sql.transaction().execute(async (tx) => {
      if (!(await spend(tx, id_token))) {
        throw new DrydockError("unauthenticated", "This ID token has been used already. Run `agent login` again.");
      }
      const name = known ?? (await join(tx, settings.join, account, sources)) ?? (await userOf(tx, account));
      if (!name || (await lockUser(database, tx, name)).disabled) {
        await audit(tx, { kind: "anonymous" }, "login.refuse", name ?? account.subject, { ...account, address });
        return name
          ? `The user ${name} is disabled. Ask a server admin.`
          : "This server does not let your account join. Ask a server admin to add your email address, which your provider must have verified.";
      }
      const expires_at = Date.now() + settings.token_days * DAY_MS;
      const scope = { kind: "user", projects: null, read_only: false } as const;
      const token = await issueToken(tx, { ...scope, label, user: name, expires_at });
      await audit(tx, { kind: "user", name, token }, "login.accept", name, { ...account, address, label });
      return token;
    });
    if (typeof outcome === "string") throw new DrydockError("forbidden", outcome);
    return outcome;
  };
}
