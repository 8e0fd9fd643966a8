import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer, request } from "node:http";
import { connect } from "node:net";
import { join } from "node:path";
import { pipeline } from "node:stream";
import { json } from "node:stream/consumers";
import type Docker from "dockerode";
import { onTestFinished } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { scratch } from "../support/agent.ts";

/** The real engine, behind a socket that alters the workspace volumes it is asked for. Gives its DOCKER_HOST. */
export async function engineThat(alter: (volume: Docker.VolumeCreateOptions) => void) {
  const { socketPath } = (await connectEngine()).modem as any;
  const folder = scratch("engine");
  const server = createServer(async (asked, reply) => {
    const { method, url: path, headers } = asked;
    let body: string | undefined;
    if (path!.includes("/volumes/create")) {
      const volume = (await json(asked)) as Docker.VolumeCreateOptions;
      if (!volume.Name!.startsWith("drydock-toolbox")) alter(volume);
      body = JSON.stringify(volume);
      headers["content-length"] = String(Buffer.byteLength(body));
    }
    const passed = request({ socketPath, method, path, headers }, (answer) => {
      reply.writeHead(answer.statusCode!, answer.headers).flushHeaders();
      pipeline(answer, reply, () => {});
    }).on("error", () => reply.destroy());
    // The engine holds a container's lock until it sees a request end.
    reply.on("close", () => passed.destroy());
    if (body) passed.end(body);
    else asked.pipe(passed);
  });
  server.on("upgrade", ({ method, url, headers }, socket, head) => {
    const engine = connect(socketPath);
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    engine.write(`${method} ${url} HTTP/1.1\r\n${lines.join("")}\r\n`);
    engine.write(head);
    pipeline(socket, engine, socket, () => {});
  });
  await once(server.listen(join(folder, "sock")), "listening");
  onTestFinished(() => {
    server.close();
    rmSync(folder, { recursive: true });
  });
  return `unix://${join(folder, "sock")}`;
}

function mount(folder: string, mib: number) {
  execFileSync("mount", ["-t", "tmpfs", "-o", `size=${mib}m`, "tmpfs", folder], { stdio: "ignore" });
}

function unmount(folder: string) {
  execFileSync("umount", ["--lazy", folder]);
}

/** Mounting takes root. */
export function canMount(): boolean {
  const folder = scratch("probe");
  try {
    mount(folder, 1);
    unmount(folder);
    return true;
  } catch {
    return false;
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** A file system of its own that lasts as long as the test. */
export function smallDisk(mib: number) {
  const folder = scratch("disk");
  mount(folder, mib);
  onTestFinished(() => {
    unmount(folder);
    rmSync(folder, { recursive: true });
  });
  return folder;
}
