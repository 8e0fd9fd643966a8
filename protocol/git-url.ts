import { DrydockError } from "./errors.ts";

const PROTOCOLS = ["https:", "http:", "ssh:", "git:", "file:"];
const HOST = /^(\w[\w.-]*|\[[\da-f:.]+\])$/i;
const SCP_FORM = /^(\w[\w.-]*@)?\w[\w.-]*:(?![-:]|\/\/)[^@]+$/;
const ABSOLUTE_PATH = /^(\/|[a-z]:[\\/])/i;

// No message repeats the URL, which may hold a password.
const refused = (why: string) => new DrydockError("invalid", `The git URL ${why}`);
const malformed = () =>
  refused("is not one that Drydock fetches. Use https://HOST/PATH or, in a local session, SSH or an absolute path.");

/**
 * Throws unless `url` is safe to log and to hand to git. Returns it parsed if it is HTTP or HTTPS, and null for the
 * forms that only a local session may use.
 */
export function checkGitUrl(url: string): URL | null {
  if (/\p{Cc}/u.test(url)) throw malformed();
  if (ABSOLUTE_PATH.test(url) || SCP_FORM.test(url)) return null;
  if (!/^[a-z]+:\/\/[^\s\\]+$/.test(url) || !URL.canParse(url)) throw malformed();
  const parsed = new URL(url);
  if (!PROTOCOLS.includes(parsed.protocol)) throw malformed();
  const plainUser = parsed.protocol === "ssh:" && /^\w[\w.-]*$/.test(parsed.username);
  if (parsed.password || (parsed.username && !plainUser) || /[?#]/.test(url)) {
    throw refused(
      "holds credentials or a query, and a session's URL is logged. Remove them; a server gets a private repository's credential from `agent repos add`.",
    );
  }
  if (parsed.protocol !== "file:" && !HOST.test(parsed.hostname)) throw malformed();
  return parsed.protocol.startsWith("http") ? parsed : null;
}

/** Throws unless `ref` names one ref or commit: git would also read an option, a pattern or a refspec there. */
export function checkGitRef(ref: string): void {
  if (!/^[-+./]|[\p{Cc} ~^:?*[\\]|\.\.|@\{|\/[./]|[./]$|\.lock(\/|$)|^$/u.test(ref)) return;
  throw new DrydockError(
    "invalid",
    `${JSON.stringify(ref)} is not a git ref. Name a branch, a tag or a full commit id.`,
  );
}

/** A checked URL that names a host, with `user@host:path` read as SSH. Null for a path on this machine. */
export function hostedUrl(url: string): URL | null {
  if (ABSOLUTE_PATH.test(url) || url.startsWith("file:")) return null;
  const spelled = SCP_FORM.test(url) ? `ssh://${url.replace(/:\/?/, "/")}` : url;
  if (!URL.canParse(spelled)) throw malformed();
  const parsed = new URL(spelled);
  // Versions of curl differ on whether a final dot is part of a name.
  parsed.hostname = parsed.hostname.toLowerCase().replace(/\.+$/, "");
  return parsed;
}

const PORTS: Record<string, number> = { "https:": 443, "http:": 80, "ssh:": 22, "git:": 9418 };
export const portOf = ({ port, protocol }: URL) => Number(port || PORTS[protocol]);

/** Throws unless `branch` can be the name of a new branch. */
export function checkBranch(branch: string): void {
  checkGitRef(branch);
  if (!/^(HEAD$|@$|refs\/)/.test(branch)) return;
  throw new DrydockError("invalid", `${branch} cannot name a new branch. Give a name like agent/fix-tests.`);
}
