import { createPublicKey, generateKeyPairSync, type KeyObject, randomUUID } from "node:crypto";
import type { SigningKeyStore } from "../secrets/signing-key-store.ts";
import { alone } from "../store/alone.ts";
import type { Database, Sql } from "../store/database.ts";

interface Key {
  kid: string;
  /** Undefined if this replica can only verify with it. */
  privateKey: KeyObject | undefined;
  publicKey: KeyObject;
  retiresAt: number;
}

const NEVER = Number.MAX_SAFE_INTEGER;

async function addKey(tx: Sql, store: SigningKeyStore): Promise<string> {
  const kid = randomUUID();
  const pair = generateKeyPairSync("ed25519", {
    publicKeyEncoding: { type: "spki", format: "pem" },
    privateKeyEncoding: { type: "pkcs8", format: "pem" },
  });
  const halves = { public_key: pair.publicKey, private_key: await store.keep(tx, kid, pair.privateKey) };
  await tx
    .insertInto("signing_keys")
    .values({ kid, ...halves, created_at: Date.now(), retires_at: null })
    .execute();
  return kid;
}

/** The keys of job tokens. The newest signs and each verifies until it retires, so replicas need not change in step. */
export class SigningKeys {
  /** Newest first. It is dropped at each rotation, and read again when it is next needed. */
  private loaded: Promise<Key[]> | undefined;

  /** `graceMs` is how long a key outlives its replacement's arrival. */
  constructor(
    private readonly database: Database,
    private readonly store: SigningKeyStore,
    private readonly graceMs: number,
  ) {
    const forget = () => {
      this.loaded = undefined;
    };
    database.signals.on("changed", (topic) => topic === "signing keys" && forget()).on("reconnected", forget);
  }

  /** Makes a key when this replica can sign with none that is current. */
  async signer(): Promise<{ kid: string; privateKey: KeyObject }> {
    for (const { kid, privateKey, retiresAt } of await this.live()) {
      if (privateKey && retiresAt === NEVER) return { kid, privateKey };
    }
    await addKey(this.database.sql, this.store);
    this.loaded = undefined;
    return this.signer();
  }

  async verifier(kid: string): Promise<Key | undefined> {
    const named = (key: Key) => key.kid === kid;
    return (await this.live()).find(named) ?? (await this.reread()).find(named);
  }

  reread(): Promise<Key[]> {
    this.loaded = undefined;
    return this.live();
  }

  /** `record` runs in the same transaction. */
  async rotate(record: (tx: Sql, kid: string) => Promise<void>): Promise<{ kid: string; retires_at: number }> {
    const { database } = this;
    const rotated = await alone(database, async (tx) => {
      const retires_at = Date.now() + this.graceMs;
      await tx.deleteFrom("signing_keys").where("retires_at", "<=", Date.now()).execute();
      await tx.updateTable("signing_keys").set({ retires_at }).where("retires_at", "is", null).execute();
      const kid = await addKey(tx, this.store);
      await record(tx, kid);
      await database.announce(tx, "signing keys");
      return { kid, retires_at };
    });
    this.loaded = undefined;
    return rotated;
  }

  private async live(): Promise<Key[]> {
    this.loaded ??= this.load().catch((error) => {
      this.loaded = undefined;
      throw error;
    });
    return (await this.loaded).filter((key) => key.retiresAt > Date.now());
  }

  private async load(): Promise<Key[]> {
    const rows = await this.database.sql.selectFrom("signing_keys").selectAll().execute();
    const keys = rows.map(({ kid, public_key, private_key, retires_at }) => ({
      kid,
      privateKey: this.store.find(kid, private_key),
      publicKey: createPublicKey(public_key),
      retiresAt: retires_at ?? NEVER,
    }));
    return keys.sort((one, other) => other.retiresAt - one.retiresAt);
  }
}
