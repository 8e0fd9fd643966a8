import type { Logger } from "pino";
import { messageOf } from "../../protocol/errors.ts";
import type { OperatorSettings } from "../../protocol/operator.ts";
import type { Database } from "../store/database.ts";
import { Keyring } from "./keyring.ts";
import { PromptRedactor } from "./prompts.ts";
import { type ReferenceSettings, References } from "./references.ts";
import { SigningKeyStore } from "./signing-key-store.ts";
import { keyInUse, SecretStore } from "./store.ts";

export interface SecretSettings {
  /** The keyring, as in AGENT_SECRET_KEYS. Without it, a file in the server's home. */
  keys?: string;
  vault?: ReferenceSettings;
}

interface Options {
  home: string;
  local: boolean;
  databaseUrl?: string;
  operator: OperatorSettings;
  secrets?: SecretSettings;
  log: Logger;
}

export async function openSecrets(database: Database, options: Options) {
  const { home, local, databaseUrl, operator, secrets: settings = {}, log } = options;
  const keyring = new Keyring(home, settings.keys);
  const secrets = new SecretStore(database, keyring, new References(settings.vault ?? {}, local));
  const needed = await keyInUse(database.sql);
  try {
    if (needed) keyring.require(needed);
  } catch (error) {
    // The server starts all the same: secrets whose key is lost for good are removed through it.
    log.error(messageOf(error));
  }
  const signingKeys = new SigningKeyStore(keyring, databaseUrl !== undefined);
  return { keyring, secrets, signingKeys, prompts: new PromptRedactor(secrets, operator) };
}
