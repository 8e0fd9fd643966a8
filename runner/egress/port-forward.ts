import { DrydockError } from "../../protocol/errors.ts";
import type { EgressPolicy, Forward } from "../../protocol/policy.ts";
import type { Client } from "./client.ts";
import type { Gate } from "./gate.ts";
import { parseHost } from "./hosts.ts";
import { newEvent, noteFailure, Refusal } from "./journal.ts";
import type { ProxyParts } from "./proxy.ts";
import { carryDown, carryUp } from "./splice.ts";

/** Gives what serves a forward's connections. They are judged as if an allow rule named that very host and port. */
export function portForward(
  { name, host: written, port }: Forward,
  policy: EgressPolicy,
  gateFor: (policy: EgressPolicy) => Gate,
  { dialer, journal }: Pick<ProxyParts, "dialer" | "journal">,
): (client: Client) => Promise<void> {
  const host = parseHost(written);
  if (!host) {
    throw new DrydockError(
      "invalid",
      `The forward ${name} leads to ${JSON.stringify(written)}. Name one host or address.`,
    );
  }
  const target = { host, port };
  const gate = gateFor({ ...policy, presets: [], credentials: [], allow: [{ host, ports: [port] }] });
  return async (client) => {
    const event = newEvent(target);
    try {
      const { inspect } = await gate.admit(client, target);
      if (inspect) throw new Refusal("a deny rule names methods or paths of this host, which a forward cannot check");
      Object.assign(event, { allowed: true, reason: `allowed by the forward ${name}` });
      const server = await dialer.open(await gate.route(client, target), client.gone);
      carryDown(server, client, event);
      await carryUp(client, server, event);
    } catch (error) {
      noteFailure(event, error);
      // The client is told nothing, so the model must be.
      if (event.allowed) journal.tell(`The forward ${name} could not reach its server: ${event.reason}.`);
      client.destroy();
    }
    journal.record(event);
  };
}
