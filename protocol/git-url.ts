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
      "holds credentials or a query, and a session's URL is logged. Remove them; for a private repository, clone it and run the agent in the clone.",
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
