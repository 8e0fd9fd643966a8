// The web servers that the proxy suite downloads from. They have a thread of their own, to take no turns from the proxy.
import { once } from "node:events";
import http from "node:http";
import https from "node:https";
import type { AddressInfo } from "node:net";
import { Readable } from "node:stream";
import { parentPort, workerData } from "node:worker_threads";

const { certificate, blocks, servers } = workerData;

/** `/KIND/N` is that block N times over. Each answer ends its connection, so the proxy can reuse none. */
function serve(key: string | undefined): http.RequestListener {
  return (request, response) => {
    const [, kind, count] = request.url!.split("/");
    if (key && request.headers["x-key"] !== key) return void response.writeHead(401).end();
    response.writeHead(200, { "content-length": blocks[kind].length * Number(count), connection: "close" });
    Readable.from(Array(Number(count)).fill(Buffer.from(blocks[kind].buffer))).pipe(response);
  };
}

const urls: Record<string, string> = {};
for (const [name, { scheme, host, key }] of Object.entries<any>(servers)) {
  const server = scheme === "https" ? https.createServer(certificate, serve(key)) : http.createServer(serve(key));
  await once(server.listen(0, host), "listening");
  urls[name] = `${scheme}://${host}:${(server.address() as AddressInfo).port}`;
}
parentPort!.postMessage(urls);
