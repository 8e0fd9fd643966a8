import { EventEmitter, once } from "node:events";
import http from "node:http";
import https from "node:https";
import net from "node:net";
import { buffer } from "node:stream/consumers";
import tls from "node:tls";
import { onTestFinished } from "vitest";
import type { z } from "zod";
import { EgressPolicy } from "../../protocol/policy.ts";
import { type EgressOptions, openEgress } from "../../runner/egress/egress.ts";
import type { EgressEvent } from "../../runner/egress/journal.ts";
import { testCa, testCertificate } from "../support/tls.ts";

export type PolicyInput = z.input<typeof EgressPolicy>;

/** Listens on loopback until the test ends. */
export async function listen(server: net.Server): Promise<number> {
  const sockets: net.Socket[] = [];
  server.on("connection", (socket) => sockets.push(socket.on("error", () => {})));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close();
    for (const socket of sockets) socket.destroy();
  });
  return (server.address() as net.AddressInfo).port;
}

/** A web server that notes what reaches it. Given names, it speaks TLS. */
export async function origin(handler: http.RequestListener = (_, response) => response.end("hello"), names?: string[]) {
  const server = names ? https.createServer(testCertificate(...names), handler) : http.createServer(handler);
  const seen: http.IncomingMessage[] = [];
  server.on("request", (request) => seen.push(request));
  return { server, seen, port: await listen(server) };
}

/** A company's proxy that sends every host to one loopback port. */
export async function companyProxy(port: number, login?: string, names?: string[]) {
  const expected = login && `Basic ${btoa(login)}`;
  const proxy = await origin((request, response) => {
    response.writeHead(request.headers["proxy-authorization"] === expected ? 200 : 407).end(`relayed ${request.url}`);
  }, names);
  const tunnels: string[] = [];
  proxy.server.on("connect", (request, socket) => {
    if (request.headers["proxy-authorization"] !== expected) return socket.end("HTTP/1.1 407 Who\r\n\r\n");
    tunnels.push(request.url!);
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    const onward = net.connect(port, "127.0.0.1").on("error", () => socket.destroy());
    socket.pipe(onward).pipe(socket);
  });
  return { ...proxy, tunnels };
}

export const noNames = () => Promise.reject(new Error("no such name"));

interface Ask {
  method?: string;
  headers?: Record<string, string>;
  body?: string;
}

/** A proxy on a loopback port of its own. Every name is 127.0.0.1 to it, so nothing can leave the machine. */
export async function startProxy(policy: PolicyInput, options: Partial<EgressOptions> = {}) {
  const events: EgressEvent[] = [];
  const lookups: string[] = [];
  const emitted = new EventEmitter();
  const egress = await openEgress({
    policy: EgressPolicy.parse(policy),
    secrets: {},
    approve: async () => "nobody",
    extraCa: [testCa],
    emit(event) {
      events.push(event);
      emitted.emit("event");
    },
    ...options,
    resolve(host) {
      lookups.push(host);
      return options.resolve?.(host) ?? Promise.resolve(["127.0.0.1"]);
    },
  });
  onTestFinished(() => egress.close());
  const port = await listen(net.createServer({ allowHalfOpen: true, noDelay: true }, egress.accept));
  const ca = egress.files[egress.env.NODE_EXTRA_CA_CERTS!] as string;
  const dial = () => net.connect({ port, host: "127.0.0.1", noDelay: true }).on("error", () => {});

  async function connect(path: string) {
    const asked = http.request({ createConnection: dial, method: "CONNECT", path }).end();
    const [response, socket, head] = (await once(asked, "connect")) as [http.IncomingMessage, net.Socket, Buffer];
    socket.unshift(head);
    return { status: response.statusCode, socket };
  }

  async function secure(socket: net.Socket, servername: string) {
    const secured = tls.connect({ socket, servername, ca });
    await once(secured, "secureConnect");
    return secured;
  }

  /** Asks as a client would, but leaves the path exactly as written. */
  async function open(url: string, { method, headers, body }: Ask = {}) {
    const [, scheme, host, path = ""] = /^(\w+):\/\/([^/]+)(.*)$/.exec(url)!;
    let socket: net.Socket;
    if (scheme === "https") {
      const tunnel = await connect(host!.includes(":") ? host! : `${host}:443`);
      if (tunnel.status !== 200) return Object.assign(tunnel.socket, { statusCode: tunnel.status }) as never;
      socket = await secure(tunnel.socket, host!.split(":")[0]!);
    } else socket = dial();
    const asked = http.request({
      createConnection: () => socket,
      method,
      path: scheme === "https" ? path : url,
      headers: { host, ...(body && { "content-length": body.length }), ...headers },
    });
    return (await once(asked.end(body), "response"))[0] as http.IncomingMessage;
  }

  async function ask(url: string, request?: Ask) {
    const response = await open(url, request);
    const bytes = await buffer(response);
    const { statusCode: status, statusMessage, headers } = response;
    return { status, statusMessage, headers, bytes, text: bytes.toString() };
  }

  async function event(index = 0) {
    while (events.length <= index) await once(emitted, "event");
    return events[index]!;
  }

  return { egress, events, event, lookups, port, dial, connect, secure, open, ask };
}

/** Everything a socket receives until it closes. */
export async function rest(socket: net.Socket): Promise<string> {
  const chunks: Buffer[] = [];
  socket.on("data", (chunk) => chunks.push(chunk)).on("error", () => {});
  if (!socket.closed) await new Promise((resolve) => socket.resume().on("close", resolve));
  return Buffer.concat(chunks).toString("latin1");
}
