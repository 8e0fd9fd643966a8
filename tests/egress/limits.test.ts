import { once } from "node:events";
import net from "node:net";
import { Duplex } from "node:stream";
import fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { egressLimits } from "../../runner/egress/limits.ts";
import { listen, noNames, origin, rest, startProxy } from "./harness.ts";

const host = "app.test";

/** A connection that is a stream and no socket, as the sandbox's are. */
function pipeEnd(input?: string | Uint8Array) {
  const received: Buffer[] = [];
  const stream = new Duplex({ read() {}, write: (chunk, _, done) => done(void received.push(chunk)) });
  if (input) stream.push(input);
  return Object.assign(stream, { received, closing: once(stream, "close") });
}

test("a flood is folded into counts that add up", async () => {
  const proxy = await startProxy({ unlisted: "deny" });
  for (let index = 0; index < 300; index++) await proxy.connect(`host${index % 100}.test:443`);
  await proxy.egress.close();
  expect(proxy.events.length).toBeLessThan(150);
  expect(proxy.events.reduce((sum, { count = 1 }) => sum + count, 0)).toBe(300);
  expect(proxy.egress.takeRefusals().slice(10)).toEqual(["Drydock's proxy refused 270 more."]);
});

test.each([
  [`GET http://${host}/ HTTP/1.1\r\nX: ${"x".repeat(egressLimits.headerBytes)}\r\n\r\n`, "headers are over"],
  [`GET http://${host}/${"x".repeat(egressLimits.pathBytes)} HTTP/1.0\r\n\r\n`, "path is over"],
  [`GET http://${host}/ HTTP/1.1\r\n\r\n`.repeat(100), "sent at once"],
  [`POST http://${host}/ HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n`, "not valid HTTP"],
  ["GET /relative HTTP/1.0\r\n\r\n", "no valid http"],
  ["CONNECT nowhere HTTP/1.1\r\n\r\n", "HOST:PORT"],
  ["\x04\x01\0\x50", "not valid HTTP or SOCKS5"],
])("bad request %# is refused: $1", async (input, reason) => {
  const proxy = await startProxy({ unlisted: "deny" });
  proxy.egress.accept(pipeEnd(input));
  expect(await proxy.event()).toMatchObject({ allowed: false, reason: expect.stringContaining(reason) });
});

test("any bytes at all end in a closed connection", async () => {
  const proxy = await startProxy({ unlisted: "deny", allow: [{ host, paths: ["*"] }] }, { resolve: noNames });
  const tunnel = `CONNECT ${host}:443 HTTP/1.1\r\n\r\n`;
  const starts = fc.constantFrom(
    "",
    "\x05\x01\0\x05\x01\0",
    tunnel,
    `${tunnel}\x16\x03\x01\0\x08\x01\0\0\x04`,
    `${tunnel}GET / `,
  );
  const property = fc.asyncProperty(starts, fc.uint8Array(), async (start, noise) => {
    const stream = pipeEnd(Buffer.concat([Buffer.from(start), noise]));
    proxy.egress.accept(stream);
    stream.push(null);
    await stream.closing;
  });
  await fc.assert(property, { seed: 5, numRuns: 500 });
  expect(proxy.events.length).toBeGreaterThan(0);
});

test("connections are limited in number, and end when idle", async () => {
  const proxy = await startProxy({});
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const streams = Array.from({ length: egressLimits.connections + 1 }, () => pipeEnd());
  for (const stream of streams) proxy.egress.accept(stream);
  await streams.at(-1)!.closing;
  expect(streams.at(-1)!.received.join()).toContain("503");
  expect(streams.filter((stream) => stream.destroyed)).toHaveLength(1);
  vi.advanceTimersByTime(egressLimits.idleMs);
  await Promise.all(streams.map((stream) => stream.closing));
});

test.each([
  ["blind", {}],
  ["opened", { methods: ["GET"] }],
])("an endless %s download keeps to its reader's pace, and closing the proxy records it", async (_, rule) => {
  let written = 0;
  const site = await origin(
    (_, response) => {
      const write = () => {
        do written += 1 << 16;
        while (response.write(Buffer.alloc(1 << 16)));
      };
      response.on("drain", write);
      write();
    },
    [host],
  );
  const proxy = await startProxy({ allow: [{ host, ports: [site.port], ...rule }] });
  const response = (await proxy.open(`https://${host}:${site.port}/`)).on("error", () => {});
  for (let turn = 0; turn < 5000; turn++) await new Promise(setImmediate);
  expect(written).toBeLessThan(64 << 20);
  await proxy.egress.close();
  expect(proxy.events).toMatchObject([{ allowed: true, bytes_received: expect.toSatisfy((count) => count > 0) }]);
  await rest(site.seen[0]!.socket);
  response.destroy();
});

test("a server that resets a tunnel ends it for the client", async () => {
  const port = await listen(net.createServer((socket) => socket.on("data", () => socket.resetAndDestroy())));
  const proxy = await startProxy({ allow: [{ host, ports: [port] }] });
  const { socket } = await proxy.connect(`${host}:${port}`);
  socket.write("ping\n");
  await rest(socket);
  expect(await proxy.event()).toMatchObject({ bytes_sent: 5, bytes_received: 0 });
});
