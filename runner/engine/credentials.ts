import { execFile } from "node:child_process";
import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { z } from "zod";
import { codeOf } from "../../protocol/errors.ts";

const HELPER_SECONDS = 30;
const DOCKER_HUB = "index.docker.io";

/** What an engine takes with a pull. */
export type Login = { serveraddress: string } & ({ username: string; password: string } | { identitytoken: string });

const DockerConfig = z.object({
  auths: z.record(z.string(), z.object({ auth: z.string(), identitytoken: z.string() }).partial()).default({}),
  credHelpers: z.record(z.string(), z.string()).default({}),
  credsStore: z.string().optional(),
});

const HelperReply = z.object({ Username: z.string(), Secret: z.string() });

const canonical = (host: string) => (host === "docker.io" ? DOCKER_HUB : host);

/** As the engine reads a name. To differ from it would be to send one registry's login to another. */
export function registryOf(reference: string): string {
  const [first = "", second] = reference.split("/");
  return second !== undefined && /[.:A-Z]|^localhost$/.test(first) ? canonical(first) : DOCKER_HUB;
}

/** A config's keys are hosts, or URLs of them. */
const entryFor = <Entry>(entries: Record<string, Entry>, host: string) =>
  Object.entries(entries).find(([key]) => canonical(key.replace(/^https?:\/\/|\/.*/g, "")) === host)?.[1];

async function askHelper(helper: string, serveraddress: string, signal?: AbortSignal): Promise<Login | undefined> {
  const program = `docker-credential-${helper}`;
  try {
    const asked = promisify(execFile)(program, ["get"], { timeout: HELPER_SECONDS * 1000, signal });
    asked.child.stdin?.on("error", () => {}).end(serveraddress);
    const { Username, Secret } = HelperReply.parse(JSON.parse((await asked).stdout));
    if (Username === "<token>") return { serveraddress, identitytoken: Secret };
    return { serveraddress, username: Username, password: Secret };
  } catch (error) {
    const { code, stdout = "" } = error as { code?: unknown; stdout?: string };
    if (stdout.includes("credentials not found")) return undefined;
    // What a helper printed may hold a secret, so it is never quoted.
    throw new Error(code === "ENOENT" ? `${program} is not on the PATH` : `${program} failed`);
  }
}

async function readConfig() {
  const path = join(process.env.DOCKER_CONFIG || join(homedir(), ".docker"), "config.json");
  try {
    return DockerConfig.parse(JSON.parse((await readFile(path, "utf8")).trim() || "{}"));
  } catch (error) {
    if (codeOf(error) === "ENOENT") return undefined;
    throw new Error("Docker's config.json cannot be read");
  }
}

/** What `docker login` stored for an image's registry, if anything. */
export async function loginFor(reference: string, signal?: AbortSignal): Promise<Login | undefined> {
  const config = await readConfig();
  if (!config) return undefined;
  const host = registryOf(reference);
  const serveraddress = host === DOCKER_HUB ? `https://${host}/v1/` : host;
  const helper = entryFor(config.credHelpers, host) ?? config.credsStore;
  if (helper) return askHelper(helper, serveraddress, signal);
  const { auth, identitytoken } = entryFor(config.auths, host) ?? {};
  if (identitytoken) return { serveraddress, identitytoken };
  if (!auth) return undefined;
  const [username = "", password = ""] = Buffer.from(auth, "base64").toString().split(/:(.*)/s);
  return { serveraddress, username, password };
}
