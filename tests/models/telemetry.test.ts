import { execFile, execFileSync } from "node:child_process";
import { once } from "node:events";
import { cpSync, mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { otlpReceiver } from "../support/otlp.ts";

const root = join(import.meta.dirname, "../..");
const project = mkdtempSync(join(tmpdir(), "drydock-traced-"));

// The project's own build script, with the traced program in the place of the CLI.
beforeAll(() => {
  for (const folder of [
    "protocol",
    "cli/tui",
    "cli/local",
    "runner/tools/web/reader",
    "runner/toolbox/code",
    "control-plane/console/app/static",
  ])
    mkdirSync(join(project, folder), { recursive: true });
  for (const path of ["scripts", "package.json", "cli/main.ts", "cli/code-cache.ts"])
    cpSync(join(root, path), join(project, path), { recursive: true });
  symlinkSync(join(root, "node_modules"), join(project, "node_modules"));
  writeFileSync(
    join(project, "cli/dispatch.ts"),
    `import(${JSON.stringify(join(root, "tests/models/traced-program.ts"))}).then(Object)`,
  );
  for (const entry of [
    "runner/toolbox/main.ts",
    "runner/toolbox/code/main.ts",
    "control-plane/console/app/main.tsx",
    "cli/tui/command.ts",
    "cli/local/background.ts",
    "protocol/sdk.ts",
    "runner/tools/web/reader/main.ts",
  ])
    writeFileSync(join(project, entry), "");
  execFileSync(process.execPath, ["scripts/build.mjs"], { cwd: project });
});
afterAll(() => rmSync(project, { recursive: true }));

async function run(env: Record<string, string>, beforeExit?: Promise<unknown>) {
  const running = promisify(execFile)(process.execPath, [join(project, "dist/agent.js"), "a private prompt"], { env });
  await Promise.race([beforeExit, running]);
  running.child.stdin!.end();
  const { stdout, stderr } = await running;
  return { ...JSON.parse(stdout), stderr };
}

async function collector(listener: RequestListener) {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return { server, env: { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(server.address() as AddressInfo).port}` } };
}

test("a running process exports a connected model span, with usage and no text", async () => {
  const receiver = await otlpReceiver();
  onTestFinished(receiver.close);
  const exported = receiver.waitFor(({ name }) => name === "run");
  const { traceparent } = await run(receiver.env, exported);
  const { traceId, spanId } = await exported;
  expect(traceparent).toMatch(`00-${traceId}-${spanId}-`);
  expect(await receiver.waitFor(({ name }) => name === "chat org/test")).toMatchObject({
    traceId,
    parentSpanId: spanId,
    service: "test-service",
    attributes: {
      "gen_ai.operation.name": "chat",
      "gen_ai.provider.name": "openai",
      "gen_ai.request.model": "org/test",
      "gen_ai.response.finish_reasons": ["stop"],
      "gen_ai.usage.output_tokens": 4,
    },
  });
  expect(JSON.stringify(receiver.spans)).not.toContain("private");
});

test("shutdown sends what is left, as protobuf by default, and nothing but traces", async () => {
  const received: unknown[] = [];
  const { env } = await collector(async (request, response) => {
    received.push([request.url, request.headers["content-type"], (await buffer(request)).includes("chat org/test")]);
    response.end();
  });
  await run(env);
  expect(received).toEqual([["/v1/traces", "application/x-protobuf", true]]);
});

test.each(["down", "silent", "failing"])("a collector that is %s does not hold the process", async (state) => {
  const { server, env } = await collector((_, response) => state === "failing" && response.writeHead(503).end());
  if (state === "down") await once(server.close(), "close");
  expect(await run(env)).toMatchObject({ on: true, timers: 0, stderr: "" });
});

test("traces are off with no endpoint, when disabled, and with a word when they cannot work", async () => {
  const { env } = await collector(() => {});
  expect(await run({})).toEqual({ on: false, timers: 0, stderr: "" });
  expect(await run({ ...env, OTEL_SDK_DISABLED: "true" })).toMatchObject({ on: false, stderr: "" });
  expect(await run({ ...env, OTEL_EXPORTER_OTLP_PROTOCOL: "grpc" })).toMatchObject({
    on: false,
    stderr: expect.stringContaining("use http/protobuf"),
  });
});
