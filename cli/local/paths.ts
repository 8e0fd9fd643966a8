import { lstatSync, mkdirSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { sha256Of } from "../../protocol/sha256.ts";

/** The shortest limit on a socket's path among the systems we run on, less the longest name below. */
const SOCKET_FOLDER_BYTES = 90;

function socketFolder(folder: string): string {
  const name = `drydock-${sha256Of(folder).slice(0, 16)}`;
  if (process.platform === "win32") return join("\\\\.\\pipe", name);
  if (Buffer.byteLength(folder) <= SOCKET_FOLDER_BYTES) return folder;

  const short = join(tmpdir(), name);
  mkdirSync(short, { recursive: true, mode: 0o700 });
  const { uid, mode } = lstatSync(short);
  if (uid !== process.getuid?.() || mode & 0o077) {
    throw new Error(`${short} is not private to you. Remove it, or set AGENT_HOME to a shorter path.`);
  }
  return short;
}

/** The files of the local background process. */
export function localPaths(home: string) {
  const folder = join(home, "local");
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const sockets = socketFolder(folder);
  return {
    folder,
    api: join(sockets, "api.sock"),
    control: join(sockets, "control.sock"),
    /** The token and fingerprint of the process that runs, or ran last. */
    state: join(folder, "process.json"),
    lock: join(folder, "process.lock"),
    log: join(folder, "process.log"),
  };
}

export type LocalPaths = ReturnType<typeof localPaths>;
