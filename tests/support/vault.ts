import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { available } from "./programs.ts";
import { freePort, startProcess } from "./server-process.ts";

export const hasVault = available("vault");

export type Vault = Awaited<ReturnType<typeof startVault>>;

/** A development server on a loopback port, with a version 2 key/value engine at `secret/`. */
export async function startVault() {
  const folder = mkdtempSync(join(tmpdir(), "drydock-vault-"));
  const listen = `127.0.0.1:${await freePort()}`;
  const [address, token] = [`http://${listen}`, "root-token-for-tests"];
  const args = ["server", "-dev", `-dev-listen-address=${listen}`, `-dev-root-token-id=${token}`];
  const server = await startProcess("vault", args, /Root Token:/, { env: { PATH: process.env.PATH, HOME: folder } });
  return {
    address,
    token,
    async post(path: string, body: object = {}): Promise<any> {
      const request = { method: "POST", headers: { "x-vault-token": token }, body: JSON.stringify(body) };
      const reply = await fetch(`${address}/v1/${path}`, request);
      if (!reply.ok) throw new Error(`${path}: ${await reply.text()}`);
      return reply.status === 204 ? undefined : reply.json();
    },
    async stop() {
      await server.end("SIGKILL");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
