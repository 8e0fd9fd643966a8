import { existsSync } from "node:fs";
import Docker from "dockerode";
import { codeOf, DrydockError, isKind, messageOf } from "../../protocol/errors.ts";
import { usualSockets } from "./sockets.ts";

const oldestApiMinor = 41;
const answerSeconds = 20;

const minorOf = (version: string | undefined) => Number(version?.split(".")[1] ?? 0);

/** Connects to `DOCKER_HOST`, or else to the first of `sockets` that answers. */
export async function connectEngine(sockets?: string[]): Promise<Docker> {
  const host = process.env.DOCKER_HOST;
  if (host) return connectTo(`DOCKER_HOST (${host})`, {});

  const failures: unknown[] = [];
  for (const socketPath of new Set(sockets ?? usualSockets())) {
    if (!existsSync(socketPath)) continue;
    try {
      return await connectTo(socketPath, { socketPath });
    } catch (error) {
      failures.push(error);
    }
  }
  // An engine that runs but cannot be used tells more than a socket that a stopped one left behind.
  throw (
    failures.find((error) => !isKind(error, "unavailable")) ??
    failures[0] ??
    new DrydockError(
      "unavailable",
      "No container engine is running, and Drydock runs nothing outside a sandbox. Start Docker or Podman " +
        "(install it from https://docs.docker.com/get-docker/), or set DOCKER_HOST to its socket.",
    )
  );
}

async function connectTo(place: string, options: Docker.DockerOptions): Promise<Docker> {
  const { ApiVersion, MinAPIVersion } = await askVersion(place, options);
  if (minorOf(ApiVersion) < oldestApiMinor) {
    throw new DrydockError(
      "invalid",
      `The engine at ${place} does not speak Docker's API 1.${oldestApiMinor}. Upgrade to Docker 20.10 or Podman 4, or later.`,
    );
  }
  // The oldest version that both sides speak, so that answers keep their shape as engines move on.
  return new Docker({ ...options, version: `v1.${Math.max(oldestApiMinor, minorOf(MinAPIVersion))}` });
}

async function askVersion(place: string, options: Docker.DockerOptions) {
  try {
    return await new Docker({ ...options, timeout: answerSeconds * 1000 }).version();
  } catch (cause) {
    if (codeOf(cause) === "EACCES") {
      throw new DrydockError(
        "forbidden",
        `You may not use the container engine at ${place}. Join its group (sudo usermod -aG docker $USER) ` +
          "and log in again, or set DOCKER_HOST to a rootless engine.",
        { cause },
      );
    }
    throw new DrydockError(
      "unavailable",
      `No container engine answers at ${place}: ${messageOf(cause).trim()}. Start it, or set DOCKER_HOST to one that runs.`,
      { cause },
    );
  }
}
