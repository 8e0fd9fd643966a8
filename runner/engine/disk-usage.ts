import { setTimeout as sleep } from "node:timers/promises";
import type Docker from "dockerode";
import { messageOf } from "../../protocol/errors.ts";

const RETRY_MS = 250;
const PATIENCE_MS = 5 * 60_000;

/** Docker 20.10 measures for one caller at a time and refuses the others, such as a second runner. */
export async function diskUsage(docker: Docker): Promise<{ Volumes: Docker.VolumeInspectInfo[] | null }> {
  const deadline = Date.now() + PATIENCE_MS;
  for (;;) {
    try {
      return await docker.df();
    } catch (error) {
      if (!messageOf(error).includes("already running") || Date.now() > deadline) throw error;
      await sleep(RETRY_MS);
    }
  }
}
