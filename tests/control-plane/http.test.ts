import { once } from "node:events";
import { Readable } from "node:stream";
import { json } from "node:stream/consumers";
import { expect, it, onTestFinished, vi } from "vitest";
import { MiB, sizeLimits } from "../../protocol/limits.ts";
import { routes } from "../../protocol/routes.ts";
import { nodeTransport } from "../../protocol/transport.ts";
import { PROTOCOL_HEADER, PROTOCOL_VERSION } from "../../protocol/version.ts";
import { ADMIN_TOKEN, type TestPlane } from "../support/control-plane.ts";
import { startPlane } from "./databases.ts";
import { cancel, openStream, startJob, submit } from "./driver.ts";

async function send(plane: TestPlane, route: string, body?: string | Readable, headers = {}) {
  const [method, path] = route.split(" ") as [string, string];
  const exchange = {
    method,
    path,
    body,
    headers: { authorization: `Bearer ${ADMIN_TOKEN}`, ...headers },
    idleMs: 30_000,
  };
  const reply = await nodeTransport(plane.address)(exchange);
  expect(reply.headers[PROTOCOL_HEADER]).toBe(String(PROTOCOL_VERSION));
  const answer: any = await json(reply.body);
  return { status: reply.status, ...(answer.error ?? answer) };
}

it.each([
  ["GET /nowhere", undefined, {}, 404, /no route GET \/nowhere/],
  ["GET /v1/sessions/absent", undefined, {}, 404, /no session absent/],
  ["GET /v1/sessions/a%00", undefined, {}, 400, /path is not valid/],
  ["GET /v1/sessions?limit=0", undefined, {}, 400, /limit/],
  ["GET /healthz", undefined, { [PROTOCOL_HEADER]: "999" }, 400, /mismatch.*999/],
  ["GET /healthz", undefined, { host: "a/b" }, 400, /Host/],
  ["POST /v1/sessions", "{", {}, 400, /not JSON/],
  ["POST /v1/sessions", '\ufeff{"workspace":{"kind":"empty"},"prompt":{"text":" "}}', {}, 400, /prompt.text.*empty/],
])("explains what is wrong with %s %s %j", async (route, body, headers, status, message) => {
  expect(await send(await startPlane(), route, body, headers)).toMatchObject({
    status,
    message: expect.stringMatching(message),
  });
});

it("refuses an oversized body without waiting for its end", async () => {
  const plane = await startPlane();
  const unending = (bytes: number) => {
    const body = new Readable({ read() {} });
    body.push(Buffer.alloc(bytes, " "));
    return body;
  };
  expect(await send(plane, "POST /v1/sessions", unending(sizeLimits.promptRequestBytes + MiB))).toMatchObject({
    kind: "too_large",
  });
  const { session, job } = await startJob(plane);
  const headers = { authorization: `Bearer ${job.token}`, "content-length": String(sizeLimits.artifactBytes + 1) };
  const upload = `PUT /v1/jobs/${session}/artifacts/a?kind=output`;
  expect(await send(plane, upload, unending(1), headers)).toMatchObject({ status: 413 });
});

it("describes every route in an open OpenAPI document", async () => {
  const { paths }: any = await (await fetch(`${(await startPlane()).url}/openapi.json`)).json();
  const described = Object.keys(paths).flatMap((path) =>
    Object.keys(paths[path]).map((method) => `${method.toUpperCase()} ${path}`),
  );
  expect(described.sort()).toEqual(Object.keys(routes).sort());
  expect(paths["/v1/sessions"].post.requestBody.content["application/json"].schema.required).toEqual([
    "workspace",
    "prompt",
  ]);
  expect(paths["/v1/jobs/{session}/artifacts/{name}"].put.parameters).toMatchObject([
    { name: "session", in: "path" },
    { name: "name", in: "path" },
    { name: "kind", in: "query", required: true },
  ]);
  expect(JSON.stringify(paths)).not.toContain("#/$defs");
});

it("returns to idle after a thousand clients attach and vanish", async () => {
  const plane = await startPlane();
  const session = await submit(plane);
  await cancel(plane, session);
  const timers = () => process.getActiveResourcesInfo().filter((kind) => kind === "Timeout").length;
  const baseline = timers();
  for (let round = 0; round < 10; round++) {
    const open = () => openStream(plane, `/v1/sessions/${session}/stream`, ADMIN_TOKEN);
    const clients = await Promise.all(Array.from({ length: 100 }, open));
    expect(await plane.isIdle()).toBe(false);
    for (const client of clients) client.destroy();
  }
  await vi.waitUntil(plane.isIdle, 10_000);
  await vi.waitUntil(() => timers() <= baseline + 5, 10_000);
});

it("sends a comment on a quiet stream every 15 seconds", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  onTestFinished(() => void vi.useRealTimers());
  const plane = await startPlane();
  const stream = await openStream(plane, `/v1/sessions/${await submit(plane)}/stream?after=2`, ADMIN_TOKEN);
  vi.advanceTimersByTime(15_000);
  expect(String(await once(stream, "data"))).toBe(":\n\n");
});

it("ends streams and waiting claims cleanly when it closes", async () => {
  const plane = await startPlane();
  const { session } = await startJob(plane);
  const { id } = await plane.runner.call("POST /v1/runners", { body: { name: "waiting", slots: 1 } });
  const waiting = plane.runner.call("POST /v1/runners/{runner}/claim", { runner: id });
  const stream = await openStream(plane, `/v1/sessions/${session}/stream`, ADMIN_TOKEN);
  await Promise.all([plane.close(), once(stream.resume(), "end")]);
  expect(await waiting).toEqual({ job: null });
});
