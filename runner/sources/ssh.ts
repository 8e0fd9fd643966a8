import { execFile } from "node:child_process";
import { isIPv4 } from "node:net";
import { hostedUrl, portOf } from "../../protocol/git-url.ts";
import type { GitCredential } from "../../protocol/repositories.ts";
import { GitError, NOWHERE } from "./git.ts";
import type { Remote } from "./remote.ts";
import type { Store } from "./store.ts";

const KNOWN_HOSTS = "known-hosts";

/** The key is given to an agent that lasts as long as one connection, so it is never in a file. */
const WITH_KEY = `trap "ssh-agent -k >/dev/null" EXIT; trap "exit 1" TERM; printenv DEPLOY_KEY | ssh-add -q - && ssh "$@"`;

/** Has git connect to an address that was judged, accept only the pinned host keys, and offer only the deploy key. */
export function sshEnvironment(
  mirror: Store,
  credential: Extract<GitCredential, { kind: "ssh" }>,
  addresses: string[],
) {
  mirror.write(KNOWN_HOSTS, credential.host_keys.map((key) => `pinned ${key}\n`).join(""));
  const options = Object.entries({
    HostName: addresses.find(isIPv4) ?? addresses[0],
    HostKeyAlias: "pinned",
    UserKnownHostsFile: KNOWN_HOSTS,
    GlobalKnownHostsFile: NOWHERE,
    StrictHostKeyChecking: "yes",
    UpdateHostKeys: "no",
    IdentityFile: "none",
    BatchMode: "yes",
  }).map(([name, value]) => `-o ${name}=${value}`);
  return {
    GIT_ALLOW_PROTOCOL: "ssh",
    GIT_SSH_VARIANT: "ssh",
    GIT_SSH_COMMAND: `ssh-agent sh -c '${WITH_KEY}' ssh -F ${NOWHERE} ${options.join(" ")}`,
    DEPLOY_KEY: credential.secret.replaceAll("\r", ""),
  };
}

/** Runs `program PATH argument` on a bound repository's host, whose path needs no escaping. */
export function askOverSsh({ url, git: { cwd, env, signal } }: Remote, program: string, argument: string) {
  const place = hostedUrl(url) ?? new URL(url);
  const path = url.startsWith("ssh://") ? place.pathname : url.slice(url.indexOf(":") + 1);
  const args = ["-p", `${portOf(place)}`, `${place.username}@pinned`, `${program} '${path}' ${argument}`];
  return new Promise<string>((resolve, reject) => {
    execFile("sh", ["-c", `${env.GIT_SSH_COMMAND} "$@"`, "sh", ...args], { cwd, env, signal }, (error, output, said) =>
      error ? reject(new GitError(program, said.slice(-1000))) : resolve(output),
    ).stdin?.end();
  });
}
