import { digestOf } from "../../protocol/sha256.ts";
import type { OidcSettings } from "../../protocol/sign-in.ts";
import { UserName } from "../../protocol/team.ts";
import { audit } from "../audit/record.ts";
import type { Sql } from "../store/database.ts";
import { addUser } from "../team/users.ts";
import type { Claims } from "./provider.ts";

/** Who somebody is. Their email address and name can change, and can pass to somebody else. */
export interface Account {
  issuer: string;
  subject: string;
}

/** ASCII alone, as lower-casing turns some other letters into it. */
function verifiedEmail({ email, email_verified }: Claims): string | undefined {
  const plain = typeof email === "string" && /^[!-?A-~]+@[!-?A-~]+$/.test(email);
  return plain && (email_verified === true || email_verified === "true") ? email.toLowerCase() : undefined;
}

/** Makes a newcomer a user if they were invited or the operator's rule lets them in, and returns their name. */
export async function join(tx: Sql, rule: OidcSettings["join"], account: Account, sources: Claims[]) {
  const email = sources.map(verifiedEmail).find(Boolean);
  if (email) {
    const invitation = tx.updateTable("users").set(account).where("name", "=", email).where("subject", "is", null);
    if (await invitation.returning("name").executeTakeFirst()) return email;
  }
  const groups = sources.flatMap((claims) => claims.groups);
  const welcome =
    rule.anyone ||
    rule.email_domains.some((domain) => email?.endsWith(`@${domain}`)) ||
    rule.groups.some((group) => groups.includes(group));
  if (!welcome) return undefined;

  const nickname = sources.map((claims) => claims.preferred_username).find((name) => typeof name === "string");
  const stem = /^[a-z0-9][a-z0-9._-]{0,40}/i.exec(email ?? nickname ?? "")?.[0].toLowerCase() ?? "user";
  for (const name of [UserName.safeParse(email).data, `${stem}-${digestOf(account).slice(0, 8)}`]) {
    if (!name || !(await addUser(tx, { name, ...account }))) continue;
    await audit(tx, { kind: "server" }, "user.add", name, { ...account });
    await giveFirstRoles(tx, name, rule.projects);
    return name;
  }
  return undefined;
}

async function giveFirstRoles(tx: Sql, member: string, roles: OidcSettings["join"]["projects"]): Promise<void> {
  const projects = new Set((await tx.selectFrom("projects").select("name").execute()).map(({ name }) => name));
  for (const [project, role] of Object.entries(roles)) {
    if (!projects.has(project)) continue;
    await tx.insertInto("members").values({ member, project, role }).execute();
    await audit(tx, { kind: "server" }, "member.set", member, { project, role });
  }
}
