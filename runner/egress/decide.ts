import { lookup } from "node:dns/promises";
import { inRange, isInternalName, isSensitive, kindOf, withEmbedded } from "../../protocol/addresses.ts";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import type { EgressPolicy } from "../../protocol/policy.ts";
import { addressOf, matchesHost } from "./host-patterns.ts";
import { formatTarget, parseHost, parseTarget, parseUrl, type Target } from "./hosts.ts";
import { parsePath } from "./paths.ts";
import { coversPort, forbids, type HttpRequest, isNarrow, permits, type Rule, rulesOf } from "./rules.ts";

export interface Decision {
  verdict: "allow" | "ask" | "deny";
  reason: string;
  /** Whether the proxy opens TLS to this target, to judge each request or to add a credential. */
  inspect: boolean;
}

export type Resolver = (host: string) => Promise<string[]>;

export const systemResolver: Resolver = async (host) =>
  (await lookup(host, { all: true })).map(({ address }) => address);

/** Deny rules see through an IPv6 form to the IPv4 address inside it. */
function denyRulesFor(policy: EgressPolicy, { host, port }: Target): Rule[] {
  const address = addressOf(host);
  const forms = address ? withEmbedded(address) : [];
  return rulesOf(policy).deny.filter((rule) => coversPort(rule, port) && matchesHost(rule.host, host, forms));
}

function rulesFor(rules: Rule[], { host, port }: Target): Rule[] {
  const address = addressOf(host);
  return rules.filter((rule) => coversPort(rule, port) && matchesHost(rule.host, host, address ? [address] : []));
}

/** Why `target` may not be reached at this address, if it may not. With no request, the connection is opaque. */
export function addressRefusal(policy: EgressPolicy, target: Target, text: string, request?: HttpRequest) {
  const host = parseHost(text);
  const address = host && addressOf(host);
  if (!address) return "its address cannot be read";
  const denial = denyRulesFor(policy, { host, port: target.port }).find(
    (rule) => rule.host.kind === "range" && forbids(rule, request),
  );
  if (denial) return `${host} is denied by ${denial.label}`;
  const kind = kindOf(address);
  if (kind === "public") return undefined;
  const sensitive = isSensitive(address);
  const opens = ({ host: pattern }: Rule) =>
    pattern.kind === "range"
      ? inRange(address, pattern.range) && (pattern.single || !sensitive)
      : pattern.kind === "name" && pattern.name === target.host && !sensitive;
  const naming = rulesOf(policy).allow.filter(
    (rule) => coversPort(rule, target.port) && opens(rule) && permits(rule, request),
  );
  if (naming.some((rule) => !rule.publicOnly)) return undefined;
  const closed = naming.find((rule) => !rule.preset);
  if (closed) return `${host} is not a public address (${kind}), and ${closed.label} is public_only in this session`;
  const needed = sensitive ? "that very address" : "the address, its range or the exact host name";
  return `${host} is not a public address (${kind}), and no allow rule for port ${target.port} names ${needed}`;
}

/** Names that mean something only inside a network need an exact rule when their address cannot be judged. */
export function unresolvedRefusal(policy: EgressPolicy, target: Target): string | undefined {
  if (!isInternalName(target.host)) return undefined;
  const named = rulesFor(rulesOf(policy).allow, target).some((rule) => rule.host.kind === "name" && !rule.publicOnly);
  return named ? undefined : "it is an internal name, and no allow rule names it exactly";
}

function mismatch(rule: Rule, request: HttpRequest): string {
  if (rule.preset && rule.paths)
    return `${rule.label} allows only its own downloads from this host; others need a rule`;
  if (rule.preset) return `${rule.label} allows only downloads from this host`;
  return `${rule.label} does not cover this ${request.sends ? "upload" : "request"}`;
}

/**
 * Judges a connection, or one request on it, without looking anything up. A name that passes still has its addresses
 * judged by `addressRefusal`.
 */
export function decide(policy: EgressPolicy, target: Target, request?: HttpRequest): Decision {
  const rules = rulesOf(policy);
  const denying = denyRulesFor(policy, target);
  const allowing = rulesFor(rules.allow, target);
  const broad = allowing.find((rule) => !isNarrow(rule));
  const inspect =
    denying.some(isNarrow) ||
    allowing.some((rule) => isNarrow(rule) && !(rule.preset && broad)) ||
    rulesFor(rules.credentials, target).length > 0;
  const decision = (verdict: Decision["verdict"], reason: string) => ({ verdict, reason, inspect });
  const refusal = (rule: Rule, reason: string) =>
    decision(
      "deny",
      rule.paths && request && !parsePath(request.path)
        ? `${rule.label} names paths, and this one is ambiguous (a dot segment, an encoded slash or the like)`
        : reason,
    );

  const denial = denying.find((rule) => (request ? forbids(rule, request) : !isNarrow(rule)));
  if (denial) return refusal(denial, `denied by ${denial.label}`);

  const [first] = allowing;
  const permit = request ? allowing.find((rule) => permits(rule, request)) : (broad ?? first);
  if (first && request && !permit) return refusal(first, mismatch(first, request));

  // An inspected connection to an address that a rule names is judged request by request.
  const later = inspect && !request && allowing.some((rule) => rule.host.kind === "range");
  const guard = addressOf(target.host) && !later && addressRefusal(policy, target, target.host, request);
  if (guard) return decision("deny", guard);

  if (!permit) return decision(policy.unlisted, "no allow rule or preset names this host and port");
  const limited = !request && isNarrow(permit) ? ", for some requests only" : "";
  return decision("allow", `allowed by ${permit.label}${limited}`);
}

/** The decision on `HOST[:PORT]` (443 by default), or on a request to a URL. */
export function check(policy: EgressPolicy, text: string, method = "GET"): Decision & Target {
  const url = parseUrl(text);
  const target = url?.target ?? parseTarget(text, 443) ?? parseTarget(`[${text}]`, 443);
  if (!target) {
    throw new DrydockError("invalid", `Cannot read ${JSON.stringify(text)}. Give HOST, HOST:PORT or an http(s) URL.`);
  }
  const request = url && { method: method.toUpperCase(), path: url.resource.replace(/[?#].*/s, "") };
  return { ...target, ...decide(policy, target, request) };
}

/**
 * For what the runner fetches itself, such as a repository: any public host that is not denied, and a private one
 * only if a rule names it. The caller connects to the addresses returned, and does not look the name up again.
 */
export async function vetHost(policy: EgressPolicy, name: string, port: number, resolve = systemResolver) {
  const host = parseHost(name);
  if (!host) throw new DrydockError("invalid", `${JSON.stringify(name)} is not a host name or an address.`);
  const target = { host, port };
  const refuse = (reason: string) =>
    new DrydockError("forbidden", `Refused ${formatTarget(target)}: ${reason}. Change the egress policy to reach it.`);
  const denial = denyRulesFor(policy, target).find((rule) => !isNarrow(rule));
  if (denial) throw refuse(`denied by ${denial.label}`);
  const found = addressOf(host)
    ? [host]
    : await resolve(host).catch((error) => {
        throw new DrydockError("unavailable", `Cannot look up ${host} (${messageOf(error)}). Check the name.`);
      });
  const refusals = found.map((address) => addressRefusal(policy, target, address));
  const passed = found.filter((_, index) => !refusals[index]);
  if (passed.length === 0) throw refuse(refusals[0] ?? "it has no address");
  return passed;
}
