import type { Contents } from "../../control-plane/backup/contents.ts";
import { Keyring } from "../../control-plane/secrets/keyring.ts";
import type { Storage } from "../../control-plane/storage.ts";
import { secretSettings } from "../config/secrets.ts";

export const keyringOf = ({ home }: Storage, server: boolean) =>
  new Keyring(home, server ? secretSettings().keys : undefined);

function has(keyring: Keyring, id: string): boolean {
  try {
    keyring.require(id);
    return true;
  } catch {
    return false;
  }
}

export const keysToKeep = ({ keys }: Contents, keyring: Keyring) =>
  [...keys].map((id) => {
    const place = has(keyring, id) ? keyring.place : "the server's AGENT_SECRET_KEYS or secrets.key";
    return `Its secrets are encrypted with key ${id}, which it does not hold. Keep a copy of ${place}, apart from it.`;
  });

export const keysToBring = ({ keys }: Contents, keyring: Keyring) =>
  [...keys]
    .filter((id) => !has(keyring, id))
    .map((id) => {
      const step = keyring.isConfigured
        ? `add the original's keys to ${keyring.place}`
        : `copy the original's secrets.key to ${keyring.place}. If it used AGENT_SECRET_KEYS, put that value in the file`;
      return `Its secrets are encrypted with key ${id}, which is not here. Before the next command, ${step}.`;
    });
