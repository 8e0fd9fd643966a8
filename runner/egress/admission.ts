import type { IncomingMessage } from "node:http";
import type { Redactor } from "../../protocol/redaction/redactor.ts";
import type { Route } from "./gate.ts";
import { endToEnd, type Header, headersOf, overrides, without } from "./headers.ts";
import { formatTarget, parseTarget, parseUrl } from "./hosts.ts";
import { type EgressEvent, printable, Refusal } from "./journal.ts";
import { egressLimits } from "./limits.ts";
import type { ProxyParts, Source } from "./proxy.ts";

/** A request that passed, as it will be sent. */
export interface Admitted {
  route: Route;
  secure: boolean;
  method: string;
  resource: string;
  path: string;
  sends: boolean;
  headers: Header[];
  /** Empty unless the host has a credential. */
  masks: Redactor[];
}

function destinationOf({ url = "" }: IncomingMessage, { tunnel }: Source) {
  if (tunnel && url.startsWith("/")) return { ...tunnel, resource: url };
  const named = parseUrl(url);
  if (!named) throw new Refusal("the request names no valid http or https URL", 400);
  if (tunnel && formatTarget(named.target) !== formatTarget(tunnel.target)) {
    throw new Refusal("the URL names another host than its tunnel does");
  }
  return { ...named, ...tunnel };
}

/** Judges one request and fills its event in. It throws a `Refusal` unless the request may be sent. */
export async function admitRequest(
  { gate, credentials }: ProxyParts,
  source: Source,
  incoming: IncomingMessage,
  event: EgressEvent,
  upgrade = false,
): Promise<Admitted> {
  const { method = "GET" } = incoming;
  const { target, secure, resource } = destinationOf(incoming, source);
  const path = resource.replace(/\?.*/s, "");
  Object.assign(event, target, { method, path: printable(path.replace(/[#;].*/s, "")) });
  if (path.length > egressLimits.pathBytes) throw new Refusal(`the path is over ${egressLimits.pathBytes} bytes`, 414);
  for (const [name, value] of headersOf(incoming)) {
    if (name.toLowerCase() !== "host") continue;
    const stated = parseTarget(value, target.port);
    if (stated?.host !== target.host || stated.port !== target.port) {
      throw new Refusal("the Host header names another host or port than the connection does");
    }
  }

  const { "content-length": length, "transfer-encoding": chunked } = incoming.headers;
  const sends = upgrade || chunked !== undefined || Number(length ?? 0) > 0;
  const request = { method, path, sends };
  const { reason, inspect } = await gate.admit(source.client, target, request);
  Object.assign(event, { allowed: true, reason });
  const route = await gate.route(source.client, target, request);

  const headers = without(endToEnd(incoming), inspect ? overrides : []);
  if (chunked) headers.push(["Transfer-Encoding", "chunked"]);
  else if (length === undefined && method !== "GET" && method !== "HEAD") headers.push(["Content-Length", "0"]);
  return { route, secure, method, resource, path, sends, ...credentials.apply(target, secure, request, headers) };
}
