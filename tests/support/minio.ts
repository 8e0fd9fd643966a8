import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { available } from "./programs.ts";
import { freePort, type ServerProcess, startProcess } from "./server-process.ts";

export const hasMinio = available("minio");

export type Minio = Awaited<ReturnType<typeof startMinio>>;

/** A server of its own on a loopback port. `bucket` does not exist yet: the control plane creates it. */
export async function startMinio() {
  const folder = mkdtempSync(join(tmpdir(), "drydock-minio-"));
  const address = `127.0.0.1:${await freePort()}`;
  const env = {
    AWS_ENDPOINT_URL: `http://${address}`,
    AWS_REGION: "us-east-1",
    AWS_ACCESS_KEY_ID: "drydock",
    AWS_SECRET_ACCESS_KEY: "drydock-test-secret",
  };
  const serverEnv = {
    PATH: process.env.PATH,
    HOME: folder,
    MINIO_ROOT_USER: env.AWS_ACCESS_KEY_ID,
    MINIO_ROOT_PASSWORD: env.AWS_SECRET_ACCESS_KEY,
    MINIO_BROWSER: "off",
    MINIO_UPDATE: "off",
  };
  let server: ServerProcess;
  const start = async () => {
    server = await startProcess("minio", ["server", "--address", address, join(folder, "data")], /API: /, {
      env: serverEnv,
    });
  };
  await start();

  const kill = () => server.end("SIGKILL");
  return {
    env,
    bucket: "drydock",
    /** SIGKILL, keeping the data for `restart`. */
    kill,
    restart: () => kill().then(start),
    async stop() {
      await kill();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
