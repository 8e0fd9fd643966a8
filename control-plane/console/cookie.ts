import type { IncomingMessage } from "node:http";
import { parse, serialize } from "hono/utils/cookie";
import { CONSOLE_KEY_HEADER } from "../../protocol/console.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { decrypt, encrypt } from "../secrets/cipher.ts";

const KEPT_SECONDS = 30 * 86_400;

/** The ports of a host share their cookies, so each console's has its own name. */
const nameFor = ({ headers }: IncomingMessage) => `drydock${/:(\d+)$/.exec(headers.host ?? "")?.[1] ?? ""}`;

export function keyOf({ headers }: IncomingMessage): Buffer {
  const key = String(headers[CONSOLE_KEY_HEADER]);
  if (/^[0-9a-f]{64}$/.test(key)) return Buffer.from(key, "hex");
  throw new DrydockError("forbidden", "This request did not come from the console. Reload the page.");
}

function cookie(request: IncomingMessage, value: string, maxAge: number | undefined): string {
  // A reverse proxy ends TLS, so only the browser knows that there is any.
  const secure = request.headers.origin?.startsWith("https:");
  return serialize(nameFor(request), value, { httpOnly: true, sameSite: "Strict", path: "/", secure, maxAge });
}

/** One that does not `last` goes when the browser closes. */
export function cookieHolding(token: string, request: IncomingMessage, lasts: boolean): string {
  const sealed = encrypt(keyOf(request), token);
  return cookie(request, sealed.toString("base64url"), lasts ? KEPT_SECONDS : undefined);
}

export const emptyCookie = (request: IncomingMessage) => cookie(request, "", 0);

/** Undefined unless the cookie and the key belong together. */
export function tokenIn(request: IncomingMessage): string | undefined {
  const name = nameFor(request);
  const sealed = Buffer.from(parse(request.headers.cookie ?? "", name)[name] ?? "", "base64url");
  try {
    return decrypt(keyOf(request), sealed);
  } catch {
    return undefined;
  }
}
