import { createPrivateKey, type KeyObject } from "node:crypto";
import type { Sql } from "../store/database.ts";
import { type Keyring, keyIdOf } from "./keyring.ts";
import { keyInUse } from "./store.ts";

/**
 * Keeps the private halves of job-token keys, which could lease any running job's secrets, from readers of the
 * database. One is sealed when there is a key that replicas share; otherwise it never leaves this process.
 */
export class SigningKeyStore {
  private readonly unsealed = new Map<string, KeyObject>();

  constructor(
    private readonly keyring: Keyring,
    private readonly mayHaveReplicas: boolean,
  ) {}

  /** What the database may hold of it. */
  async keep(sql: Sql, kid: string, pem: string): Promise<string | null> {
    const { keyring } = this;
    const id = (await keyInUse(sql)) ?? (keyring.isConfigured || !this.mayHaveReplicas ? keyring.newest() : undefined);
    if (id && keyring.has(id)) return keyring.seal(pem, ["signing key", kid], id);
    this.unsealed.set(kid, createPrivateKey(pem));
    return null;
  }

  /** Undefined for one that only another replica can sign with. */
  find(kid: string, sealed: string | null): KeyObject | undefined {
    if (sealed === null || !this.keyring.has(keyIdOf(sealed))) return this.unsealed.get(kid);
    return createPrivateKey(this.keyring.open(sealed, ["signing key", kid]));
  }
}
