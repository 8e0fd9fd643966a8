import { unescape as percentDecode } from "node:querystring";
import { DrydockError } from "../../protocol/errors.ts";
import { formsOf } from "../../protocol/redaction/forms.ts";
import { createMask, type Redactor } from "../../protocol/redaction/redactor.ts";
import { namesHost, parseHostPattern } from "./host-patterns.ts";
import { parseTarget, type Target } from "./hosts.ts";

/** A company's own proxy, which traffic goes through after ours. */
export interface Upstream extends Target {
  secure: boolean;
  /** Its credentials, as a flat list of header names and values. */
  headers: string[];
  /** Hides those credentials. */
  mask: Redactor | undefined;
  carries(target: Target): boolean;
}

/** As in NO_PROXY, a name covers its subdomains, and an entry that cannot be read is passed over. */
function parseExceptions(list: string) {
  return list.split(/[\s,]+/).flatMap((entry) => {
    const [, name = entry, port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
    const bare = name.replace(/^\*?\./, "");
    return [bare, `*.${bare}`].flatMap((text) => parseHostPattern(text) ?? []).map((pattern) => ({ pattern, port }));
  });
}

export function parseUpstream(text: string, exceptions = ""): Upstream {
  const written = text.includes("://") ? text : `http://${text}`;
  const url = URL.canParse(written) ? new URL(written) : undefined;
  const secure = url?.protocol === "https:";
  const target = url && (secure || url.protocol === "http:") && parseTarget(url.host, secure ? 443 : 80);
  // The text is not quoted, since it may hold a password.
  if (!target) throw new DrydockError("invalid", "Write the upstream proxy as http(s)://[USER:PASSWORD@]HOST:PORT.");
  const login = Buffer.from(percentDecode(`${url.username}:${url.password}`)).toString("base64");
  const direct = parseExceptions(exceptions);
  return {
    ...target,
    secure,
    headers: url.username ? ["Proxy-Authorization", `Basic ${login}`] : [],
    mask: url.username ? createMask([login, ...formsOf(login)]) : undefined,
    carries: ({ host, port }) =>
      !direct.some((entry) => Number(entry.port ?? port) === port && namesHost(entry.pattern, host)),
  };
}
