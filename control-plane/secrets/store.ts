import { DrydockError } from "../../protocol/errors.ts";
import { sizeLimits } from "../../protocol/limits.ts";
import type { NewSecret, Secret } from "../../protocol/secrets.ts";
import { type Actor, audit, nameOf } from "../audit/record.ts";
import type { UserCaller } from "../identity/callers.ts";
import { alone } from "../store/alone.ts";
import type { Database, Sql } from "../store/database.ts";
import type { Tables } from "../store/tables.ts";
import { type Keyring, keyIdOf } from "./keyring.ts";
import type { References } from "./references.ts";
import { loginScope, MODEL_KEYS, projectOf } from "./scope.ts";

export type SecretRow = Tables["secrets"];

const contextOf = ({ scope, name }: Pick<SecretRow, "scope" | "name">) => ["secret", scope, name];
function auditedAs(scope: string) {
  if (scope.startsWith(loginScope(""))) return { mcp_login: true };
  return scope === MODEL_KEYS ? { model_key: true } : { project: projectOf(scope) };
}
const stored = (sql: Sql) => sql.selectFrom("secrets").selectAll().where("kind", "=", "stored");

/**
 * All stored secrets are under one key, which only a rotation changes. So a replica that has been given a newer key
 * writes nothing that the others cannot read, and one that lacks the key cannot start a second.
 */
export async function keyInUse(sql: Sql): Promise<string | undefined> {
  const row = await stored(sql).limit(1).executeTakeFirst();
  return row && keyIdOf(row.content);
}

/** Changes take turns across replicas, so none slips in under an old key during a rotation. */
export class SecretStore {
  constructor(
    private readonly database: Database,
    private readonly keyring: Keyring,
    private readonly references: References,
  ) {}

  rows(...scopes: string[]): Promise<SecretRow[]> {
    return this.database.sql.selectFrom("secrets").selectAll().where("scope", "in", scopes).orderBy("name").execute();
  }

  async valueOf(row: SecretRow): Promise<string> {
    const { scope, name, kind, content } = row;
    if (kind === "stored") return this.keyring.open(content, contextOf(row));
    return this.references.read(scope, name, { kind, reference: content });
  }

  async list(scope: string): Promise<Secret[]> {
    return (await this.rows(scope)).map(({ name, kind, content, updated_by, updated_at }) => {
      return { name, kind, reference: kind === "stored" ? null : content, updated_by, updated_at };
    });
  }

  async set(by: Actor, scope: string, name: string, secret: NewSecret): Promise<void> {
    // A reference that leads nowhere is refused now, not in the middle of somebody's run.
    if (secret.kind !== "stored") await this.references.read(scope, name, secret);
    await alone(this.database, async (tx) => {
      const others = await tx.selectFrom("secrets").select("name").where("scope", "=", scope).execute();
      if (others.filter((other) => other.name !== name).length >= sizeLimits.secretCount) {
        throw new DrydockError("too_large", `There are ${sizeLimits.secretCount} secrets here already. Remove one.`);
      }
      const content =
        secret.kind === "stored"
          ? this.keyring.seal(secret.value, contextOf({ scope, name }), await keyInUse(tx))
          : secret.reference;
      const row = { kind: secret.kind, content, updated_by: nameOf(by), updated_at: Date.now() };
      await tx
        .insertInto("secrets")
        .values({ scope, name, ...row })
        .onConflict((conflict) => conflict.columns(["scope", "name"]).doUpdateSet(row))
        .execute();
      const reference = secret.kind === "stored" ? undefined : secret.reference;
      await audit(tx, by, "secret.set", name, { ...auditedAs(scope), kind: secret.kind, reference });
    });
  }

  remove(by: UserCaller, scope: string, name: string): Promise<boolean> {
    return alone(this.database, async (tx) => {
      const deleting = tx.deleteFrom("secrets").where((eb) => eb.and({ scope, name }));
      const removed = (await deleting.executeTakeFirstOrThrow()).numDeletedRows > 0;
      if (removed) await audit(tx, by, "secret.remove", name, auditedAs(scope));
      return removed;
    });
  }

  /** Seals a value of the server's own, in a scope that no route opens. Rotation and backups treat it like any other. */
  async keepOwn(tx: Sql, by: UserCaller, scope: `:${string}`, name: string, value: string): Promise<void> {
    await this.database.excludeReplicas(tx);
    const content = this.keyring.seal(value, contextOf({ scope, name }), await keyInUse(tx));
    const row = { scope, name, content, updated_by: by.name, updated_at: Date.now() };
    await tx
      .insertInto("secrets")
      .values({ ...row, kind: "stored" })
      .execute();
  }

  async readOwn(scope: `:${string}`, name: string): Promise<string | undefined> {
    const row = await stored(this.database.sql)
      .where((eb) => eb.and({ scope, name }))
      .executeTakeFirst();
    return row && this.valueOf(row);
  }

  async dropOwn(tx: Sql, scope: `:${string}`, name: string): Promise<void> {
    await tx
      .deleteFrom("secrets")
      .where((eb) => eb.and({ scope, name }))
      .execute();
  }

  /** Moves every stored secret to the first configured key, or to a new one in the key file. */
  rotate(by: UserCaller): Promise<{ key: string; secrets: number }> {
    const { keyring } = this;
    return alone(this.database, async (tx) => {
      const rows = await stored(tx).execute();
      const opened = rows.map((row) => ({ row, value: keyring.open(row.content, contextOf(row)) }));
      const key = keyring.isConfigured ? keyring.newest() : keyring.add();
      if (key === (await keyInUse(tx))) {
        throw new DrydockError(
          "conflict",
          `The secrets are already under key ${key}. Put a new key first in ${keyring.place} on every replica, then rotate.`,
        );
      }
      for (const { row, value } of opened) {
        await tx
          .updateTable("secrets")
          .set({ content: keyring.seal(value, contextOf(row), key) })
          .where((eb) => eb.and({ scope: row.scope, name: row.name }))
          .execute();
      }
      await audit(tx, by, "secret.rotate_key", key, { secrets: rows.length });
      return { key, secrets: rows.length };
    });
  }
}
