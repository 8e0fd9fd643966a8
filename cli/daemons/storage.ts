import { mkdirSync } from "node:fs";
import { join } from "node:path";
import type { Storage } from "../../control-plane/storage.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { tryLock } from "../../runner/lock.ts";
import { agentHome } from "../home.ts";
import { readSecretFiles } from "./secret-files.ts";

/** What `agent serve` opens. A local command never comes here: in a developer's shell these variables are not ours. */
export function serverStorage(): Storage {
  const home = join(agentHome(), "server");
  mkdirSync(home, { recursive: true, mode: 0o700 });
  readSecretFiles();
  const { DATABASE_URL, AGENT_S3_BUCKET, AGENT_S3_PREFIX } = process.env;
  // The SDK would print its notice about Node 20 into the JSON log.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= "true";
  return {
    home,
    databaseUrl: DATABASE_URL || undefined,
    s3: AGENT_S3_BUCKET ? { bucket: AGENT_S3_BUCKET, prefix: AGENT_S3_PREFIX } : undefined,
  };
}

/** A second process on one SQLite file would hear none of the first one's events. Returns the way to let go. */
export function holdServerHome({ home, databaseUrl }: Storage): () => void {
  if (databaseUrl) return () => {};
  const lock = tryLock(join(home, "process.lock"));
  if (lock) return () => lock.close();
  throw new DrydockError(
    "conflict",
    `Another \`agent serve\` or \`agent restore\` is using ${home}. Stop it first: only PostgreSQL can be shared.`,
  );
}
