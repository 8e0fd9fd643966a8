import { randomBytes } from "node:crypto";
import type { EgressPolicy } from "../../protocol/policy.ts";
import { formsOf } from "../../protocol/redaction/forms.ts";
import { createMask, type Redactor } from "../../protocol/redaction/redactor.ts";
import { authorizationOf } from "../registries/access.ts";
import { type Header, without } from "./headers.ts";
import { namesHost } from "./host-patterns.ts";
import type { Target } from "./hosts.ts";
import { coversPort, type HttpRequest, permits, type Rule, rulesOf } from "./rules.ts";

interface Grant {
  rule: Rule;
  value: string;
  secret: string;
}

/** With a range, an echoed value could be fetched in pieces too small to recognise. */
const evasions = ["accept-encoding", "range", "if-range", "request-range", "x-ms-range"];

/** The sandbox chooses the user name, and so how much memory this mask would take. */
const LONGEST_MASKED_LOGIN = 1024;

/** Node reads and writes headers as Latin-1, one character for each byte. */
const asHeader = (value: string) => Buffer.from(value).toString("latin1");

/** Gives the sandbox placeholders, and swaps them for secrets in requests to the hosts they are meant for. */
export class Credentials {
  readonly env: Record<string, string>;
  /** The secrets that the policy names and the session does not have. */
  readonly missing = new Set<string>();
  private readonly grants: (Grant & { placeholder: string })[] = [];
  /** A registry's clients are given nothing: the proxy writes the header itself. The longest URL is first. */
  private readonly logins: (Grant & { url: string; scheme: string; login: string })[] = [];
  private readonly masks = new Map<string, Redactor>();

  constructor(policy: EgressPolicy, secrets: Record<string, string>) {
    const read = (secret: string) => {
      const value = Object.hasOwn(secrets, secret) && secrets[secret]?.trim();
      if (!value) this.missing.add(secret);
      return value;
    };
    const placeholders = new Map<string, string>();
    for (const [index, { secret, env = secret }] of policy.credentials.entries()) {
      const rule = rulesOf(policy).credentials[index];
      const value = read(secret);
      if (!rule || !value) continue;
      const placeholder = placeholders.get(env) ?? `drydock_placeholder_${randomBytes(16).toString("hex")}`;
      placeholders.set(env, placeholder);
      this.grants.push({ rule, placeholder, secret, value });
    }
    this.env = Object.fromEntries(placeholders);
    for (const [index, registry] of policy.registries.entries()) {
      const { secret, url } = registry;
      const rule = rulesOf(policy).registries[index];
      const value = secret && read(secret);
      if (rule && secret && value) this.logins.push({ rule, secret, value, url, ...authorizationOf(registry, value) });
    }
    this.logins.sort((a, b) => b.url.length - a.url.length);
  }

  /**
   * The headers to send, and the masks for the response. A host that has a credential is masked with no placeholder
   * in the request too, since it may be repeating an earlier one.
   */
  apply(
    { host, port }: Target,
    secure: boolean,
    request: HttpRequest,
    headers: Header[],
  ): { headers: Header[]; masks: Redactor[] } {
    const known = [...this.grants, ...this.logins].filter(({ rule }) => namesHost(rule.host, host));
    if (known.length === 0) return { headers, masks: [] };
    const isUsable = ({ rule }: Grant) => secure && namesHost(rule.host, host) && coversPort(rule, port);
    const usable = this.grants.filter(isUsable);
    const registry = this.logins.find((login) => isUsable(login) && permits(login.rule, request));
    const swap = (text: string) =>
      usable.reduce((result, { placeholder, value }) => result.replaceAll(placeholder, () => asHeader(value)), text);
    let basic = registry?.scheme === "Basic" ? registry.login : undefined;
    const swapped = without(headers, registry ? [...evasions, "authorization"] : evasions).map(
      ([name, text]): Header => {
        const [, encoded] = /^basic +(\S+)$/i.exec(text) ?? [];
        const login = encoded && Buffer.from(encoded, "base64").toString("latin1");
        if (!login || swap(login) === login) return [name, swap(text)];
        basic = Buffer.from(swap(login), "latin1").toString("base64");
        return [name, `Basic ${basic}`];
      },
    );
    if (registry) swapped.push(["Authorization", asHeader(`${registry.scheme} ${registry.login}`)]);
    // The secret's own mask finds it in any Basic form, but leaves the characters it shares with its neighbours.
    const whole = basic && basic.length <= LONGEST_MASKED_LOGIN ? [createMask([basic])] : [];
    return { headers: [...swapped, ["Accept-Encoding", "identity"]], masks: [...whole, this.maskFor(known)] };
  }

  private maskFor(grants: Grant[]): Redactor {
    const key = grants.map(({ secret }) => secret).join();
    const mask = this.masks.get(key) ?? createMask(grants.flatMap(({ value }) => formsOf(value)));
    this.masks.set(key, mask);
    return mask;
  }
}
