import type { EgressPolicy, EgressRule } from "../../protocol/policy.ts";
import { downloadRule } from "../registries/access.ts";
import { type HostPattern, requireHostPattern } from "./host-patterns.ts";
import { matchesPath, parsePath } from "./paths.ts";
import { presets } from "./presets.ts";

export interface HttpRequest {
  method: string;
  /** As sent, without the query. */
  path: string;
  /** Whether it has a body or opens a WebSocket. */
  sends?: boolean;
}

export interface Rule {
  /** How a reason names it. */
  label: string;
  preset: boolean;
  publicOnly: boolean;
  host: HostPattern;
  ports: number[] | undefined;
  methods: string[] | undefined;
  paths: string[] | undefined;
}

interface Rules {
  allow: Rule[];
  deny: Rule[];
  credentials: Rule[];
  registries: Rule[];
}

function compile(
  { host, ports, methods, paths, public_only }: EgressRule,
  kind: string,
  defaultPorts?: number[],
): Rule {
  const text = [methods?.join(","), ports ? `${host}:${ports.join(",")}` : host, paths?.join(",")].filter(Boolean);
  return {
    label: `the ${kind} rule ${JSON.stringify(text.join(" ").slice(0, 200))}`,
    preset: false,
    publicOnly: public_only ?? false,
    host: requireHostPattern(host),
    ports: ports ?? defaultPorts,
    methods: methods?.includes("*") ? undefined : methods?.map((method) => method.toUpperCase()),
    paths,
  };
}

export const WEB_PORTS = [80, 443];
const compiled = new WeakMap<EgressPolicy, Rules>();

/** A policy's rules, in the order they are tried; `credentials` and `registries` are in the policy's order. */
export function rulesOf(policy: EgressPolicy): Rules {
  const known = compiled.get(policy);
  if (known) return known;
  const registries = policy.registries.map((registry) => compile(downloadRule(registry), "registry"));
  const rules = {
    registries,
    allow: [
      ...policy.allow.map((rule) => compile(rule, "allow", WEB_PORTS)),
      ...registries,
      ...policy.presets.flatMap((name) =>
        presets[name].map((rule) => ({
          ...compile(rule, "allow", WEB_PORTS),
          label: `the ${name} preset`,
          preset: true,
          publicOnly: true,
        })),
      ),
    ],
    deny: policy.deny.map((rule) => compile(rule, "deny")),
    credentials: policy.credentials.map((credential) => compile(credential, "credential", [443])),
  };
  compiled.set(policy, rules);
  return rules;
}

export const coversPort = (rule: Rule, port: number) => rule.ports?.includes(port) ?? true;

/** Whether only the requests inside a connection can tell if the rule applies. */
export const isNarrow = (rule: Rule) => Boolean(rule.methods ?? rule.paths);

/** A GET that sends data is an upload, so it is judged as a POST as well. */
const methodsOf = ({ method, sends }: HttpRequest) =>
  sends && (method === "GET" || method === "HEAD") ? [method, "POST"] : [method];

/** With no request to look at, only a rule that covers every request permits. */
export function permits(rule: Rule, request: HttpRequest | undefined): boolean {
  if (!request) return !isNarrow(rule);
  if (!methodsOf(request).every((method) => rule.methods?.includes(method) ?? true)) return false;
  if (!rule.paths) return true;
  const segments = parsePath(request.path);
  return segments !== undefined && rule.paths.some((pattern) => matchesPath(pattern, segments));
}

/** In doubt it forbids: with no request to look at, with an ambiguous path, and whatever the path's case. */
export function forbids(rule: Rule, request: HttpRequest | undefined): boolean {
  if (!request) return true;
  if (!methodsOf(request).some((method) => rule.methods?.includes(method) ?? true)) return false;
  if (!rule.paths) return true;
  const segments = parsePath(request.path)?.map((segment) => segment.toLowerCase());
  return !segments || rule.paths.some((pattern) => matchesPath(pattern.toLowerCase(), segments));
}
