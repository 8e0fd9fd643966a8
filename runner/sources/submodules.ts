import { DrydockError } from "../../protocol/errors.ts";
import { checkGitUrl, hostedUrl } from "../../protocol/git-url.ts";
import { sizeLimits } from "../../protocol/limits.ts";
import { joinPath } from "../../protocol/resolve-path.ts";
import { git } from "./git.ts";
import type { Turn } from "./mirror.ts";
import { leaseRepository, openRemote, type Remote } from "./remote.ts";
import type { Store } from "./store.ts";

/** The settings in a commit's file, if it has it. A name has its section and its key in lower case. */
export async function settingsIn(store: Store, commit: string, file: string): Promise<Map<string, string>> {
  const reading = { ...store.git, answers: () => true, maxBytes: sizeLimits.configBytes };
  const listed = await git(["config", "--no-includes", "-z", "--list", "--blob", `${commit}:${file}`], reading);
  return new Map([...listed.matchAll(/([^\n\0]+)\n([^\0]*)\0/g)].map(([, name = "", value = ""]) => [name, value]));
}

/** The URL of each submodule that a clone would fetch, by its path. */
export async function submoduleUrls(store: Store, commit: string): Promise<Map<string, string>> {
  const settings = await settingsIn(store, commit, ".gitmodules");
  const urls = new Map<string, string>();
  for (const [name, path] of settings) {
    const module = /^(submodule\..+)\.path$/.exec(name)?.[1];
    const url = settings.get(`${module}.url`);
    if (url && settings.get(`${module}.update`) !== "none") urls.set(Buffer.from(path).toString("latin1"), url);
  }
  return urls;
}

/** A URL that the repository at `parent` names. It may be a stranger's, so it never names a path. */
export function resolveUrl(parent: string, written: string): string {
  const [, origin = "", path = ""] = /^([a-z]+:\/\/[^/]*|[^/]*:)?(.*)$/.exec(parent) ?? [];
  const url = /^\.\.?\//.test(written) ? origin + joinPath(path, written) : written;
  checkGitUrl(url);
  if (hostedUrl(url)) return url;
  const message = `${parent} names the path ${url}, which is not read. Change it to a URL there, or run the agent in a clone that has it.`;
  throw new DrydockError("forbidden", message);
}

/** A host and the first folder on it. An escape in the path could lead out of that folder. */
const ownerOf = ({ hostname, pathname }: URL) =>
  pathname.includes("%") ? undefined : `${hostname}/${/^\/([^/]+)\/./.exec(pathname)?.[1] ?? ""}`;

/**
 * How to reach a URL that the repository at `parent` names. The user's own keys and network serve only the parent's
 * owner, or a stranger's repository could bring the user's private code into its workspace. A path has no owner.
 */
export function turnFor(turn: Turn, parent: string, url: string): Turn {
  const [from, to] = [hostedUrl(parent), hostedUrl(url)];
  const isOwn = from && to && ownerOf(to) !== undefined && ownerOf(to) === ownerOf(from);
  return isOwn ? turn : { ...turn, allowLocal: false };
}

/** With no binding there is no key, so a public repository that is named by its SSH address is fetched over HTTPS. */
export async function openSubmodule(turn: Turn, url: string): Promise<Remote> {
  const lease = await leaseRepository(turn, url);
  const place = turn.allowLocal ? null : hostedUrl(url);
  const usable = place && !checkGitUrl(url) ? `https://${place.hostname}${place.pathname}` : url;
  checkGitUrl(usable);
  return openRemote(turn, turn.mirror, usable, lease);
}
