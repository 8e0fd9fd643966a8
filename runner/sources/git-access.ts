import { isIP, isIPv6 } from "node:net";
import { DrydockError } from "../../protocol/errors.ts";
import { checkGitUrl } from "../../protocol/git-url.ts";
import { type GitOptions, git, NOWHERE, userEnvironment } from "./git.ts";
import type { Store } from "./store.ts";

export interface AccessRules {
  /** Only for the local background process, which may use its user's git configuration, keys and paths. */
  allowLocal: boolean;
  /** Throws, or returns the addresses that it judged. Unused with `allowLocal`. */
  vetHost: (host: string, port: number) => Promise<string[]>;
}

const CONFIG = {
  "core.hooksPath": NOWHERE,
  "core.askPass": "",
  "credential.interactive": "false",
  "http.followRedirects": "false",
  "gc.autoDetach": "false",
  "maintenance.autoDetach": "false",
};

/** How git may reach an untrusted URL from a mirror. */
export async function accessTo(
  url: string,
  mirror: Store,
  rules: AccessRules,
): Promise<{ url: string; git: GitOptions }> {
  const web = checkGitUrl(url);
  if (rules.allowLocal) {
    const local = { GIT_DIR: mirror.path, GIT_ALLOW_PROTOCOL: "https:http:ssh:git:file", SSH_ASKPASS: undefined };
    return { url, git: { cwd: mirror.path, env: { ...userEnvironment(), ...local }, config: CONFIG } };
  }
  if (!web) {
    throw new DrydockError(
      "forbidden",
      "This runner fetches only https:// and http:// URLs. Give one, or clone the repository and run the agent in the clone.",
    );
  }
  // Versions of curl differ on whether a final dot is part of the pinned name.
  web.hostname = web.hostname.replace(/\.+$/, "");
  const host = web.hostname.replace(/^\[|\]$/g, "");
  const port = Number(web.port || (web.protocol === "https:" ? 443 : 80));
  const [addresses] = await Promise.all([rules.vetHost(host, port), requirePinning(mirror)]);
  if (addresses.length === 0) throw new DrydockError("invalid", `${host} has no address. Check the git URL.`);
  const pin = `${host}:${port}:${addresses.map((address) => (isIPv6(address) ? `[${address}]` : address)).join(",")}`;
  const config = isIP(host) ? CONFIG : { ...CONFIG, "http.curloptResolve": pin };
  return {
    url: web.href,
    git: { ...mirror.git, env: { ...mirror.git.env, GIT_ALLOW_PROTOCOL: "https:http" }, config },
  };
}

/** An older git would ignore the pin, and look the name up again. */
async function requirePinning(mirror: Store) {
  const version = await git(["version"], mirror.git);
  const [major = 0, minor = 0] = (version.match(/\d+/g) ?? []).map(Number);
  if (major > 2 || (major === 2 && minor >= 37)) return;
  throw new DrydockError("internal", `The runner has ${version}, and needs 2.37 to fetch a URL safely. Upgrade git.`);
}
