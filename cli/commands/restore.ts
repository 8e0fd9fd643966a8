import { createReadStream, statSync } from "node:fs";
import { sql } from "kysely";
import pino from "pino";
import { connect } from "../../control-plane/backup/connection.ts";
import { restore } from "../../control-plane/backup/restore.ts";
import type { Storage } from "../../control-plane/storage.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { tryLock } from "../../runner/lock.ts";
import { keyringOf, keysToBring } from "../backup/keys.ts";
import { describeContents } from "../backup/report.ts";
import { holdServerHome, serverStorage } from "../daemons/storage.ts";
import { UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";
import { localPaths } from "../local/paths.ts";
import { print } from "../output/print.ts";
import { counted, localTime } from "../output/units.ts";
import { markDelivered } from "../run/delivery-cursor.ts";

function holdTarget(server: boolean): { storage: Storage; release(): void } {
  if (server) {
    const storage = serverStorage();
    return { storage, release: holdServerHome(storage) };
  }
  const paths = localPaths(agentHome());
  const lock = tryLock(paths.lock);
  if (!lock) throw new DrydockError("conflict", "The background process is running. Run `agent stop` first.");
  return { storage: { home: paths.folder }, release: () => lock.close() };
}

/** Otherwise a session's next prompt would write all its old changes into the user's directory again. */
async function markAllDelivered(storage: Storage): Promise<void> {
  const connection = await connect(storage);
  const sessions = sql<{ id: string; last_seq: number }>`select id, last_seq from sessions`;
  const { rows } = await sessions.execute(connection.sql).finally(() => connection.close());
  for (const { id, last_seq } of rows) markDelivered(agentHome(), id, last_seq);
}

export default async function restoreCommand(file: string, { server = false }: { server?: boolean }): Promise<void> {
  if (statSync(file, { throwIfNoEntry: false })?.isDirectory() !== false) {
    throw new UsageError(`There is no file ${file}. Give one that \`agent backup\` wrote.`);
  }
  const { storage, release } = holdTarget(server);
  const keyring = keyringOf(storage, server);
  const contents = await restore(storage, createReadStream(file), pino({ enabled: false }))
    .then(async (restored) => {
      if (!server) await markAllDelivered(storage);
      return restored;
    })
    .finally(release);
  print(`Restored ${describeContents(contents)}, as of ${localTime(contents.createdAt)}.`);
  for (const line of keysToBring(contents, keyring)) print(line);
  const runs = contents.rows.get("jobs");
  if (runs) print(`${counted(runs, "run")} had not ended. See what becomes of each with \`agent sessions\`.`);
}
