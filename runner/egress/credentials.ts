import { randomBytes } from "node:crypto";
import type { EgressPolicy } from "../../protocol/policy.ts";
import { formsOf } from "../../protocol/redaction/forms.ts";
import { createMask, type Redactor } from "../../protocol/redaction/redactor.ts";
import { type Header, without } from "./headers.ts";
import { namesHost } from "./host-patterns.ts";
import type { Target } from "./hosts.ts";
import { coversPort, type Rule, rulesOf } from "./rules.ts";

interface Grant {
  rule: Rule;
  placeholder: string;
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
  private readonly grants: Grant[] = [];
  private readonly masks = new Map<string, Redactor>();

  constructor(policy: EgressPolicy, secrets: Record<string, string>) {
    const placeholders = new Map<string, string>();
    for (const [index, { secret, env = secret }] of policy.credentials.entries()) {
      const rule = rulesOf(policy).credentials[index];
      const value = Object.hasOwn(secrets, secret) && secrets[secret]?.trim();
      if (!rule || !value) {
        this.missing.add(secret);
        continue;
      }
      const placeholder = placeholders.get(env) ?? `drydock_placeholder_${randomBytes(16).toString("hex")}`;
      placeholders.set(env, placeholder);
      this.grants.push({ rule, placeholder, secret, value });
    }
    this.env = Object.fromEntries(placeholders);
  }

  /**
   * The headers to send, and the masks for the response. A host that has a credential is masked with no placeholder
   * in the request too, since it may be repeating an earlier one.
   */
  apply({ host, port }: Target, secure: boolean, headers: Header[]): { headers: Header[]; masks: Redactor[] } {
    const known = this.grants.filter(({ rule }) => namesHost(rule.host, host));
    if (known.length === 0) return { headers, masks: [] };
    const usable = known.filter(({ rule }) => secure && coversPort(rule, port));
    const swap = (text: string) =>
      usable.reduce((result, { placeholder, value }) => result.replaceAll(placeholder, () => asHeader(value)), text);
    let basic: string | undefined;
    const swapped = without(headers, evasions).map(([name, text]): Header => {
      const [, encoded] = /^basic +(\S+)$/i.exec(text) ?? [];
      const login = encoded && Buffer.from(encoded, "base64").toString("latin1");
      if (!login || swap(login) === login) return [name, swap(text)];
      basic = Buffer.from(swap(login), "latin1").toString("base64");
      return [name, `Basic ${basic}`];
    });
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
