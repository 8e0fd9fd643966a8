import { isIP } from "node:net";
import ipaddr from "ipaddr.js";
import { inRange, isSensitive, kindOf } from "../../protocol/addresses.ts";

export const ANSWER_MS = 10_000;

/** Why a webhook may not be sent to this address, if it may not. `allowed` is the operator's list. */
export function refusalOf(text: string, secure: boolean, allowed: readonly string[]): string | undefined {
  const address = ipaddr.parse(text);
  const sensitive = isSensitive(address);
  const opens = (entry: string) => {
    const range = ipaddr.parseCIDR(entry.includes("/") ? entry : `${entry}/${isIP(entry) === 4 ? 32 : 128}`);
    return inRange(address, range) && (!sensitive || range[1] === address.toByteArray().length * 8);
  };
  if (allowed.some(opens)) return undefined;
  const kind = kindOf(address);
  if (kind === "public") return secure ? undefined : "A public address needs an https URL.";
  const needed = sensitive ? "that very address" : "it";
  return `Its address is not public (${kind}). The operator can name ${needed} in the setting webhooks.allow.`;
}
