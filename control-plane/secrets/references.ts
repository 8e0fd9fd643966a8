import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { type NewSecret, SecretValue } from "../../protocol/secrets.ts";
import { readKeychain } from "./keychain.ts";
import { MODEL_KEYS, projectOf } from "./scope.ts";
import { readVault, type VaultSettings } from "./vault.ts";

type Reference = Exclude<NewSecret, { kind: "stored" }>;

export interface ReferenceSettings extends VaultSettings {
  /** The folder of Vault within which each project has its own. */
  prefix?: string;
}

/** Reads secrets that are kept elsewhere. The server's one Vault token can see every project's, so paths are confined. */
export class References {
  constructor(
    private readonly vault: ReferenceSettings,
    private readonly local: boolean,
  ) {}

  async read(scope: string, name: string, { kind, reference }: Reference): Promise<string> {
    if (!this.local) this.confine(scope, { kind, reference });
    const fail = (cause: string) => {
      const stale = this.local ? " If you change a variable, run `agent stop` first." : "";
      return new DrydockError("conflict", `The secret ${name} cannot be read from ${reference}: ${cause}.${stale}`);
    };
    const reading = kind === "vault" ? readVault(this.vault, reference) : readKeychain(reference);
    const value = SecretValue.safeParse(await reading.catch((error) => Promise.reject(fail(messageOf(error)))));
    if (value.success) return value.data;
    throw fail("it is not text of 8 characters to 8 KiB. Change it there");
  }

  private confine(scope: string, { kind, reference }: Reference): void {
    if (kind === "keychain") {
      throw new DrydockError("forbidden", "A server reads no keychain. Store the value, or keep it in Vault.");
    }
    const prefix = (this.vault.prefix ?? "secret/drydock").replace(/^\/|\/$/g, "");
    const folder = `${prefix}/${scope === MODEL_KEYS ? "models" : `projects/${projectOf(scope)}`}/`;
    if (reference.startsWith(folder)) return;
    throw new DrydockError("forbidden", `${reference} is outside ${folder}. Keep the secret under that path in Vault.`);
  }
}
