import { existsSync } from "node:fs";
import { userInfo } from "node:os";
import type Docker from "dockerode";
import { isKind, messageOf } from "../../protocol/errors.ts";
import { connectEngine } from "../../runner/engine/connect.ts";
import { privateEngine } from "../../runner/engine/sockets.ts";
import { hasApt, runAsRoot } from "../../runner/images/apt.ts";
import { shippedFile } from "../../runner/installation.ts";
import { installWithoutServices } from "./packages.ts";
import { extendPath, findProgram } from "./path.ts";

/** The machine's engine. Where none runs, Debian and Ubuntu get a private one. */
export async function findOrStartEngine(): Promise<Docker> {
  try {
    return await connectEngine();
  } catch (error) {
    if (process.env.DOCKER_HOST || !isKind(error, "unavailable") || !hasApt()) throw error;
  }

  // `docker` may be only a client, so it is the daemon that is looked for.
  extendPath("/usr/sbin", "/sbin");
  if (!findProgram("dockerd")) {
    console.error("No container engine is installed. Installing the docker.io package, as root");
    // Where the kernel has AppArmor on, the engine starts no container without its parser.
    const apparmor = existsSync("/sys/kernel/security/apparmor") ? ["apparmor"] : [];
    await installWithoutServices(["docker.io", ...apparmor], ["docker.service", "docker.socket"]);
  }

  const { socket, data } = privateEngine;
  const { uid, gid } = userInfo();
  console.error(`No container engine is running. Starting a private one, as root, at ${socket}`);
  try {
    await runAsRoot("bash", [shippedFile("scripts/setup/private-engine.sh"), socket, data, `${uid}`, `${gid}`]);
  } catch (cause) {
    const next = "Start Docker or Podman yourself, or set DOCKER_HOST to an engine that runs.";
    throw new Error(`The private engine did not start. ${next}\n${messageOf(cause)}`, { cause });
  }
  return connectEngine([socket]);
}
