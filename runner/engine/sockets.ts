import { readFileSync } from "node:fs";
import { homedir, tmpdir } from "node:os";
import { join } from "node:path";
import { sha256Of } from "../../protocol/sha256.ts";

const uid = process.getuid?.() ?? 0;

/** Where `npm start` runs an engine for this user on a machine that has none. */
export const privateEngine = {
  socket: `/run/drydock/${uid}/docker.sock`,
  data: `/var/lib/drydock/${uid}`,
};

const readJson = (path: string) => JSON.parse(readFileSync(path, "utf8"));

/** The socket of the Docker CLI's current context, if it has one on this machine. */
export function contextSocket(env = process.env): string | undefined {
  const folder = env.DOCKER_CONFIG || join(homedir(), ".docker");
  try {
    const name = env.DOCKER_CONTEXT || readJson(join(folder, "config.json")).currentContext;
    const id = sha256Of(name);
    const host = readJson(join(folder, "contexts/meta", id, "meta.json")).Endpoints.docker.Host;
    return /^(?:unix|npipe):\/\/(.+)/.exec(host)?.[1];
  } catch {
    return undefined;
  }
}

/** The places where an engine may listen, best first. */
export function usualSockets(): string[] {
  if (process.platform === "win32") {
    const pipes = ["docker_engine", "podman-machine-default"].map((name) => `//./pipe/${name}`);
    return [contextSocket(), ...pipes].filter((path) => path !== undefined);
  }
  const home = homedir();
  const runtime = process.env.XDG_RUNTIME_DIR || `/run/user/${uid}`;
  return [
    contextSocket(),
    "/var/run/docker.sock",
    join(runtime, "docker.sock"),
    join(home, ".docker/run/docker.sock"),
    join(home, ".docker/desktop/docker.sock"),
    join(home, ".colima/default/docker.sock"),
    join(home, ".config/colima/default/docker.sock"),
    join(runtime, "podman/podman.sock"),
    join(tmpdir(), "podman/podman-machine-default-api.sock"),
    "/run/podman/podman.sock",
    privateEngine.socket,
  ].filter((path) => path !== undefined);
}
