import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { copyFileSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { PassThrough, Readable } from "node:stream";
import { text } from "node:stream/consumers";
import type Docker from "dockerode";
import { onTestFinished } from "vitest";
import { engineMessages } from "../../runner/engine/progress.ts";
import { findProgram } from "../../scripts/setup/path.ts";
import { freePort } from "../support/server-process.ts";

export const quiet = () => {};

export const uniqueName = () => `drydock-test/${randomUUID()}`;

export function temporaryFolder() {
  const folder = mkdtempSync(join(tmpdir(), "drydock-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export function removeAfterwards(docker: Docker, image: string) {
  onTestFinished(() => docker.getImage(image).remove({ force: true }).then(quiet, quiet));
}

export interface BusyboxRecipe {
  /** Paths that lead to BusyBox. */
  links?: string[];
  /** Dockerfile instructions. */
  changes?: string[];
}

/** Imports an image that holds only BusyBox and a file that makes it unlike any other. */
export async function importBusybox(docker: Docker, name = uniqueName(), recipe: BusyboxRecipe = {}) {
  const { links = ["bin/sh"], changes = [] } = recipe;
  const root = temporaryFolder();
  mkdirSync(join(root, "bin"));
  copyFileSync(findProgram("busybox")!, join(root, "bin/busybox"));
  for (const link of links) {
    mkdirSync(dirname(join(root, link)), { recursive: true });
    symlinkSync("/bin/busybox", join(root, link));
  }
  writeFileSync(join(root, "unique"), randomUUID());
  const archive = execFileSync("tar", ["-c", "-C", root, "."], { maxBuffer: 64 << 20 });
  for await (const _ of engineMessages(await docker.importImage(Readable.from([archive]), { repo: name, changes })));
  removeAfterwards(docker, name);
  return name;
}

/** Runs a container with no network to its end, and gives all that it printed. */
export async function outputOf(docker: Docker, image: string, command: string[], options: any = {}) {
  const output = new PassThrough();
  const printed = text(output);
  const [, container] = await docker.run(image, command, output, { NetworkDisabled: true, ...options });
  await container.remove();
  return (await printed).replaceAll("\r", "").trim();
}

export async function serve(listener: RequestListener, socketPath?: string) {
  const server = createServer(listener).listen(socketPath ? { path: socketPath } : { host: "127.0.0.1", port: 0 });
  await once(server, "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  return server;
}

/** A loopback address where nothing listens. */
export const closedAddress = async () => `127.0.0.1:${await freePort()}`;

/** A real registry on loopback that holds one BusyBox image, which the engine lacks. */
export async function registryWithImage(docker: Docker) {
  const folder = temporaryFolder();
  const config = { version: "0.1", storage: { filesystem: { rootdirectory: folder } }, http: { addr: "127.0.0.1:0" } };
  writeFileSync(join(folder, "config.yml"), JSON.stringify(config));
  const registry = spawn("docker-registry", ["serve", join(folder, "config.yml")], {
    stdio: ["ignore", "ignore", "pipe"],
  });
  onTestFinished(() => void registry.kill());
  const address = await new Promise<string>((resolve, reject) => {
    registry.on("exit", () => reject(new Error("The registry exited")));
    createInterface(registry.stderr).on("line", (line) => {
      const found = /listening on (127\.0\.0\.1:\d+)/.exec(line);
      if (found) resolve(found[1]!);
    });
  });
  const reference = await importBusybox(docker, `${address}/busybox:1`);
  const image = docker.getImage(reference);
  const { Id: id } = await image.inspect();
  for await (const _ of engineMessages(await image.push({ authconfig: {} as any })));
  await image.remove();
  return { address, reference, id, folder };
}
