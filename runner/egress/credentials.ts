import { randomBytes } from "node:crypto";
import type { EgressPolicy } from "../../protocol/policy.ts";
import { formsOf } from "../redaction/forms.ts";
import { createMask, type Redactor } from "../redaction/redactor.ts";
import { type Header, without } from "./headers.ts";
import { namesHost } from "./host-patterns.ts";
import type { Target } from "./hosts.ts";
import { coversPort, type Rule, rulesOf } from "./rules.ts";

interface Grant {
  rule: Rule;
  placeholder: string;
  value: string;
  forms: string[];
}

/** With a range, an echoed value could be fetched in pieces too small to recognise. */
const evasions = ["accept-encoding", "range", "if-range", "request-range", "x-ms-range"];

/** Gives the sandbox placeholders, and swaps them for secrets in requests to the hosts they are meant for. */
export class Credentials {
  readonly env: Record<string, string>;
  /** The secrets that the policy names and the session does not have. */
  readonly missing = new Set<string>();
  private readonly grants: Grant[] = [];
  private lastMask: { key: string; mask: Redactor } | undefined;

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
      // Node reads and writes headers as Latin-1, one character for each byte.
      this.grants.push({ rule, placeholder, value: Buffer.from(value).toString("latin1"), forms: formsOf(value) });
    }
    this.env = Object.fromEntries(placeholders);
  }

  /**
   * Nothing for a host that has no credential. Otherwise the headers to send, and the mask for the response, which is
   * needed with no placeholder too: the server may be repeating an earlier request.
   */
  apply({ host, port }: Target, secure: boolean, headers: Header[]): { headers: Header[]; mask: Redactor } | undefined {
    const known = this.grants.filter(({ rule }) => namesHost(rule.host, host));
    if (known.length === 0) return undefined;
    const usable = known.filter(({ rule }) => secure && coversPort(rule, port));
    const swap = (text: string) =>
      usable.reduce((result, { placeholder, value }) => result.replaceAll(placeholder, () => value), text);
    const hidden = known.flatMap(({ forms }) => forms);
    const swapped = without(headers, evasions).map(([name, text]): Header => {
      const [, encoded] = /^basic +(\S+)$/i.exec(text) ?? [];
      const login = encoded && Buffer.from(encoded, "base64").toString("latin1");
      if (!login || swap(login) === login) return [name, swap(text)];
      const sent = Buffer.from(swap(login), "latin1").toString("base64");
      hidden.push(sent);
      return [name, `Basic ${sent}`];
    });
    const key = hidden.join("\n");
    if (this.lastMask?.key !== key) this.lastMask = { key, mask: createMask(hidden) };
    return { headers: [...swapped, ["Accept-Encoding", "identity"]], mask: this.lastMask.mask };
  }
}
