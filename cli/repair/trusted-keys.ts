import { createPublicKey, type KeyObject } from "node:crypto";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { MiB } from "../../protocol/limits.ts";
import { ReceiptKeys } from "../../protocol/receipt.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { keysFolder, readGiven } from "./files.ts";

interface TrustedKey {
  key: KeyObject;
  /** Why it is trusted: a file, a server, or "local". */
  from: string;
}

const keysOf = ({ keys }: ReceiptKeys) => keys.map((key) => createPublicKey({ key, format: "jwk" }));

function keysIn(file: string): KeyObject[] {
  const text = new TextDecoder().decode(readGiven(file, "key file", MiB));
  try {
    const keys = text.includes("-----BEGIN") ? [createPublicKey(text)] : keysOf(ReceiptKeys.parse(JSON.parse(text)));
    if (keys.every(({ asymmetricKeyType }) => asymmetricKeyType === "ed25519")) return keys;
  } catch {}
  throw new UsageError(`${file} holds no Ed25519 keys. Make it with: agent receipt keys > FILE`);
}

/** Those in `--key`; else those of `--remote`; else those of the control planes on which this user has had a repair verified. */
export async function trustedKeys(home: string, options: RemoteOption & { key?: string }): Promise<TrustedKey[]> {
  const named = (from: string, keys: KeyObject[]) => keys.map((key) => ({ key, from }));
  if (options.key) return named(options.key, keysIn(options.key));
  if (options.remote)
    return named(options.remote, keysOf(await (await connect(options)).call("GET /v1/receipt-keys", {})));
  const folder = keysFolder(home);
  const files = existsSync(folder) ? readdirSync(folder) : [];
  return files.flatMap((file) => named(decodeURIComponent(file), keysIn(join(folder, file))));
}
