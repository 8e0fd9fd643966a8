import { unescape as percentDecode } from "node:querystring";
import { DrydockError } from "../../protocol/errors.ts";
import { checkGitUrl, hostedUrl, portOf } from "../../protocol/git-url.ts";
import type { NewBinding } from "../../protocol/repositories.ts";

interface Bound {
  url: string;
  prefix: unknown;
}

/** No server reads such a path as another one, and it is safe between single quotes. */
const PLAIN_PATH = /^(\/(?!(\.|%20)+(\/|$))([\w~.+@-]|%20)+)+\/?$/;

export function locate(url: string): URL | null {
  checkGitUrl(url);
  return hostedUrl(url);
}

export const isGitHub = ({ host }: URL) => host === "github.com";

const nameOf = (path: string) => path.replace(/\/+$/, "").replace(/\.git$/, "");

const holds = (prefix: unknown, own: string, path: string) =>
  prefix ? path.startsWith(own.replace(/\/?$/, "/")) : nameOf(path) === nameOf(own);

/** The same for two spellings of one binding. */
export const placeOf = (url: URL) => `${url.protocol}//${url.hostname}:${portOf(url)}${nameOf(url.pathname)}`;

/** The URL of a new binding, once it is known to suit its kind of credential. */
export function bindable({ url, auth }: Pick<NewBinding, "url" | "auth">): URL {
  const place = locate(url);
  const refusal = (why: string) => new DrydockError("invalid", `${url} cannot be bound: ${why}`);
  if (auth.kind === "ssh" ? place?.protocol !== "ssh:" || !place.username : place?.protocol !== "https:") {
    throw refusal("a token or an App needs an https:// URL, and a deploy key one like git@HOST:PATH.");
  }
  if (place && PLAIN_PATH.test(place.pathname)) return place;
  throw refusal("it needs a path, of letters, digits and . _ ~ + @ -. A prefix names at least an owner or a group.");
}

/**
 * The closest binding, and the URL that its credential may go to. That is built from the binding's own, so a
 * repository bound over HTTPS can be asked for by its SSH address, and no spelling leads the credential elsewhere.
 */
export function closest<Row extends Bound>(rows: Row[], asked: URL): { row: Row; url: string } | undefined {
  if (!PLAIN_PATH.test(asked.pathname)) return undefined;
  const found = rows.flatMap((row) => {
    const own = hostedUrl(row.url);
    if (own?.hostname !== asked.hostname || !holds(row.prefix, own.pathname, asked.pathname)) return [];
    const sameScheme = own.protocol === asked.protocol;
    if (sameScheme && portOf(own) !== portOf(asked)) return [];
    const below = asked.pathname.slice(own.pathname.replace(/\/$/, "").length);
    const url = row.prefix ? row.url.replace(/\/$/, "") + below : row.url;
    return [{ row, url, rank: 2 * (row.prefix ? own.pathname.length : 1e6) + Number(sameScheme) }];
  });
  return found.sort((a, b) => b.rank - a.rank)[0];
}

/** Whether some host might take `asked` for a repository of this binding. It errs towards yes, and so only refuses. */
export function resembles({ url, prefix }: Bound, asked: URL): boolean {
  const own = hostedUrl(url);
  const loosely = ({ pathname }: URL) =>
    percentDecode(pathname)
      .toLowerCase()
      .replace(/\/+/g, "/")
      .replace(/\/\.git\/?$/, "");
  return own?.hostname === asked.hostname && holds(prefix, loosely(own), loosely(asked));
}
