import { once } from "node:events";
import { isIP, type Socket } from "node:net";
import { TLSSocket } from "node:tls";
import type { Client } from "./client.ts";
import { parseHost, type Target } from "./hosts.ts";
import { type EgressEvent, newEvent, noteFailure, printable, Refusal } from "./journal.ts";
import { egressLimits } from "./limits.ts";
import { type Opening, readOpening } from "./opening.ts";
import type { ProxyParts } from "./proxy.ts";
import { WEB_PORTS } from "./rules.ts";
import { carryDown, carryUp } from "./splice.ts";

/** Words an HTTP status in the client's own protocol. */
export type Reply = (status: number, event: EgressEvent) => Buffer;

function checkOpening(opening: Opening, { host, port }: Target, inspect: boolean): void {
  if (opening.kind === "other" && (inspect || WEB_PORTS.includes(port))) {
    throw new Refusal("only TLS and HTTP are carried to this host and port");
  }
  if (opening.kind !== "tls") return;
  const { serverName } = opening;
  if (serverName === undefined) {
    // With no name, a server shared by many sites would choose one. An opened connection gets its name from us.
    if (!inspect && !isIP(host)) throw new Refusal("the TLS greeting names no server");
  } else if (parseHost(serverName) !== host) {
    throw new Refusal(`the TLS server name ${JSON.stringify(printable(serverName))} is not the host that was allowed`);
  }
}

function peekOpening(bytes: Buffer) {
  const value = readOpening(bytes);
  return value && { value, used: 0 };
}

function openTls({ authority }: ProxyParts, client: Client, { host }: Target): TLSSocket {
  const options = {
    isServer: true,
    secureContext: authority.contextFor(host),
    ALPNProtocols: ["http/1.1"],
    highWaterMark: egressLimits.bufferBytes,
  };
  return new TLSSocket(client, options);
}

/** Serves the requests inside a tunnel, each of which is judged and recorded. Says whether there were any. */
async function serveRequests(proxy: ProxyParts, client: Client, target: Target, secure: boolean): Promise<boolean> {
  const before = client.requests;
  let failure: Error | undefined;
  const stream = secure ? openTls(proxy, client, target) : client;
  stream.on("error", (error) => {
    failure = error;
  });
  stream.on("close", () => client.destroy());
  proxy.serveHttp(stream, { client, tunnel: { target, secure } });
  if (!client.gone.aborted) await once(client.gone, "abort");
  if (failure && client.requests === before) throw failure;
  return client.requests > before;
}

/** Serves a CONNECT or SOCKS5 request from start to end. */
export async function serveTunnel(proxy: ProxyParts, client: Client, target: Target, reply: Reply): Promise<void> {
  const event = newEvent(target);
  let server: Socket | undefined;
  let established = false;
  try {
    const { reason, inspect } = await proxy.gate.admit(client, target);
    Object.assign(event, { allowed: true, reason });
    if (!inspect) server = await proxy.dialer.open(await proxy.gate.route(client, target), client.gone);
    client.write(reply(200, event));
    established = true;
    // In some protocols the server speaks first. Nothing goes the other way until the client's opening has passed.
    if (server) carryDown(server, client, event);
    const hangUp = () => client.destroy();
    server?.once("error", hangUp);
    const opening = await client.readUntil(peekOpening);
    server?.off("error", hangUp);
    checkOpening(opening, target, inspect);
    if (server && opening.kind !== "http") {
      await carryUp(client, server, event);
    } else {
      server?.unpipe(client).destroy();
      if (await serveRequests(proxy, client, target, opening.kind === "tls")) return;
    }
  } catch (error) {
    const status = noteFailure(event, error);
    server?.unpipe(client).destroy();
    client.finish(established ? undefined : reply(status, event));
  }
  proxy.journal.record(event);
}
