import { readFileSync } from "node:fs";
import { isIP, isIPv6 } from "node:net";
import { join } from "node:path";
import type { Client } from "../../protocol/client.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { checkGitUrl, hostedUrl, portOf } from "../../protocol/git-url.ts";
import { createRedactor } from "../../protocol/redaction/redactor.ts";
import type { GitCredential, RepositoryLease } from "../../protocol/repositories.ts";
import { hostOf } from "../../protocol/url-host.ts";
import { trustStores } from "../egress/trust.ts";
import { GitError, type GitOptions, git, NOWHERE, userEnvironment } from "./git.ts";
import { sshEnvironment } from "./ssh.ts";
import type { Store } from "./store.ts";

/** What a job may reach, and as whom. */
export interface Reach {
  /** With the job's token. */
  client: Client;
  sessionId: string;
  /** Only for the local background process, which may use its user's git configuration, keys and paths. */
  allowLocal: boolean;
  /** Throws, or returns the addresses that it judged. Unused with `allowLocal`. */
  vetHost: (host: string, port: number) => Promise<string[]>;
  extraCa?: string[];
  signal: AbortSignal;
}

export interface Remote {
  url: string;
  credential?: GitCredential;
  /** For git commands that name `url`, and no other. */
  git: GitOptions;
}

const CONFIG = {
  "core.hooksPath": NOWHERE,
  "core.askPass": "",
  "credential.interactive": "false",
  "http.followRedirects": "false",
  "gc.autoDetach": "false",
  "maintenance.autoDetach": "false",
};

export async function leaseRepository(reach: Reach, url: string, write = false): Promise<RepositoryLease> {
  const { client, sessionId: session, allowLocal, signal } = reach;
  checkGitUrl(url);
  if (allowLocal) return { bound: null };
  return client.call("POST /v1/jobs/{session}/repositories", { session, body: { url, write }, signal });
}

export const basicLogin = (credential: GitCredential | undefined) =>
  credential?.kind === "token"
    ? `Basic ${Buffer.from(`${credential.username}:${credential.secret}`).toString("base64")}`
    : undefined;

/** How git may reach an untrusted URL from a mirror. A credential travels in git's environment alone. */
export async function openRemote(
  reach: Reach,
  mirror: Store,
  asked: string,
  { bound }: RepositoryLease,
): Promise<Remote> {
  const { signal } = reach;
  if (reach.allowLocal) {
    const local = { GIT_DIR: mirror.path, GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file", SSH_ASKPASS: undefined };
    return { url: asked, git: { cwd: mirror.path, env: { ...userEnvironment(), ...local }, config: CONFIG, signal } };
  }
  const { url, credential } = bound ?? { url: asked };
  const place = hostedUrl(url);
  if (!place || !(credential || checkGitUrl(url))) {
    throw new DrydockError(
      "forbidden",
      `This runner fetches only https:// and http:// URLs, and those bound to the project, so not ${url}. Give one, or see \`agent repos add\`.`,
    );
  }
  const [host, port] = [hostOf(place), portOf(place)];
  const [addresses] = await Promise.all([reach.vetHost(host, port), requirePinning(mirror)]);
  if (addresses.length === 0) throw new DrydockError("invalid", `${host} has no address. Check the git URL.`);
  const using = (env: NodeJS.ProcessEnv, config = {}) => ({
    cwd: mirror.path,
    env: { ...mirror.git.env, ...env },
    config: { ...CONFIG, ...config },
    signal,
  });
  if (credential?.kind === "ssh") return { url, credential, git: using(sshEnvironment(mirror, credential, addresses)) };

  const login = basicLogin(credential);
  const header = { GIT_CONFIG_COUNT: "1", GIT_CONFIG_KEY_0: "http.extraHeader" };
  const env = {
    GIT_ALLOW_PROTOCOL: "https:http",
    ...(login && { ...header, GIT_CONFIG_VALUE_0: `Authorization: ${login}` }),
    ...trusting(mirror, reach.extraCa ?? []),
  };
  const pin = `${host}:${port}:${addresses.map((address) => (isIPv6(address) ? `[${address}]` : address)).join(",")}`;
  return { url: place.href, credential, git: using(env, isIP(host) ? {} : { "http.curloptResolve": pin }) };
}

function trusting(mirror: Store, extraCa: string[]) {
  if (extraCa.length === 0) return {};
  const own = mirror.git.env.GIT_SSL_CAINFO;
  mirror.write("authorities.pem", trustStores(own ? [...extraCa, readFileSync(own, "utf8")] : extraCa).pem);
  return { GIT_SSL_CAINFO: join(mirror.path, "authorities.pem") };
}

let canPin = false;

/** An older git would ignore the pin, and look the name up again. */
async function requirePinning(mirror: Store) {
  if (canPin) return;
  const version = await git(["version"], mirror.git);
  const [major = 0, minor = 0] = (version.match(/\d+/g) ?? []).map(Number);
  canPin = major > 2 || (major === 2 && minor >= 37);
  if (canPin) return;
  throw new DrydockError("internal", `The runner has ${version}, and needs 2.37 to fetch a URL safely. Upgrade git.`);
}

/** For `catch`. It puts the host's own words between what failed and the next step, less any credential they repeat. */
export const explaining =
  ({ credential }: Remote, failure: string, nextStep: string) =>
  (error: unknown): never => {
    if (!(error instanceof GitError)) throw error;
    const said = createRedactor([["repository", credential?.secret ?? ""]]).text(error.said);
    throw new DrydockError("invalid", `${failure}: ${said}\n${nextStep}`);
  };
