import { readdirSync, statSync, writeFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { Readable } from "node:stream";
import Docker from "dockerode";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { engineMessages } from "../../runner/engine/progress.ts";
import { pullImage } from "../../runner/engine/pull.ts";
import { imageId } from "../../runner/images/store.ts";
import { available } from "../support/programs.ts";
import { closedAddress, quiet, registryWithImage, serve } from "./fixtures.ts";

const docker = await connectEngine();

describe.skipIf(!available("docker-registry") || !available("busybox"))("from a registry", () => {
  test("returns once the image is there", async () => {
    const { reference, id } = await registryWithImage(docker);
    const lines: string[] = [];
    await pullImage(docker, reference, (line) => lines.push(line));
    expect(await imageId(docker, reference)).toBe(id);
    expect(lines[0]).toBe(`Pulling ${reference}`);
  });

  test("an unknown tag is not worth another try", async () => {
    const { address } = await registryWithImage(docker);
    await expect(pullImage(docker, `${address}/busybox:2`, quiet)).rejects.toMatchObject({
      kind: "not_found",
      message: expect.stringMatching(/busybox:2 could not be pulled: .*Check its name and tag/),
    });
  });

  test("a pull that fails midway reports its own error", async () => {
    const { reference, folder } = await registryWithImage(docker);
    const files = readdirSync(folder, { recursive: true }).map((name) => join(folder, String(name)));
    const layer = files.find((path) => statSync(path).size > 100_000)!;
    writeFileSync(layer, Buffer.alloc(statSync(layer).size));
    await expect(pullImage(docker, reference, quiet)).rejects.toThrow(/verification failed|unexpected commit digest/);
  });
});

test("a registry that is down is worth another try", async () => {
  await expect(pullImage(docker, `${await closedAddress()}/app`, quiet)).rejects.toMatchObject({
    kind: "unavailable",
    message: expect.stringContaining("connection refused"),
  });
});

test("a malformed name is refused", async () => {
  await expect(pullImage(docker, `${await closedAddress()}/Not Valid`, quiet)).rejects.toMatchObject({
    kind: "invalid",
  });
});

describe("when the engine's answer stops short", () => {
  async function stallingEngine(afterFirstLine: (response: any) => void) {
    const server = await serve((_, response) => {
      response.write('{"status":"Downloading"}\n', () => setImmediate(afterFirstLine, response));
    });
    const { port } = server.address() as AddressInfo;
    return new Docker({ host: "127.0.0.1", port, protocol: "http" });
  }

  test("a lost connection is a failure", async () => {
    const engine = await stallingEngine((response) => response.socket.end());
    await expect(pullImage(engine, "app", quiet)).rejects.toMatchObject({ kind: "unavailable" });
  });

  test("a cancel ends the wait with its reason", async () => {
    const cancel = new AbortController();
    const engine = await stallingEngine(() => setImmediate(() => cancel.abort(new Error("cancelled"))));
    await expect(pullImage(engine, "app", quiet, cancel.signal)).rejects.toThrow(/^cancelled$/);
  });
});

test("messages read the same however they are split", async () => {
  const statuses = fc.array(fc.string({ unit: "grapheme" }));
  const property = fc.asyncProperty(statuses, fc.integer({ min: 1, max: 20 }), async (sent, size) => {
    const bytes = Buffer.from(sent.map((status) => `${JSON.stringify({ status })}\r\n`).join(""));
    const chunks = Array.from({ length: Math.ceil(bytes.length / size) }, (_, i) =>
      bytes.subarray(i * size, (i + 1) * size),
    );
    const read = [];
    for await (const { status } of engineMessages(Readable.from(chunks))) read.push(status);
    expect(read).toEqual(sent);
  });
  await fc.assert(property, { seed: 1 });
});
