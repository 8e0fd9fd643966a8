import { createHash, randomBytes } from "node:crypto";
import { readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { S3 } from "@aws-sdk/client-s3";
import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, it, vi } from "vitest";
import type { ArtifactKind } from "../../protocol/artifacts.ts";
import type { Bytes } from "../../protocol/client.ts";
import { MiB } from "../../protocol/limits.ts";
import { ADMIN_TOKEN, type TestPlane } from "../support/control-plane.ts";
import { hasMinio, type Minio, startMinio } from "../support/minio.ts";
import { startPlane } from "./databases.ts";
import { refused, startJob } from "./driver.ts";

interface Backend {
  plane: TestPlane;
  keys(): Promise<string[]>;
  /** How many uploads have begun and not ended. */
  partial(): Promise<number>;
  overwrite(key: string, bytes: Buffer): Promise<unknown>;
}

const sha256 = (bytes: Buffer) => createHash("sha256").update(bytes).digest("hex");
const log = pino({ level: "silent" });

async function withJob<Given extends Backend>(backend: Given) {
  const job = await startJob(backend.plane);
  const { session } = job;
  const { admin } = backend.plane;
  return {
    ...backend,
    ...job,
    put: (name: string, body: Bytes, kind: ArtifactKind = "output") =>
      job.client.call("PUT /v1/jobs/{session}/artifacts/{name}", { session, name, query: { kind }, body }),
    get: async (name: string) =>
      buffer(await admin.download("GET /v1/sessions/{session}/artifacts/{name}", { session, name })),
    list: async (kind?: ArtifactKind) =>
      (await admin.call("GET /v1/sessions/{session}/artifacts", { session, query: { kind } })).artifacts.map(
        ({ name }) => name,
      ),
  };
}

function artifactContract(start: () => Promise<Backend>) {
  it.each([0, 1000, 11 * MiB])("returns %i bytes as they were sent", async (size) => {
    const { put, get } = await withJob(await start());
    const bytes = randomBytes(size);
    expect(await put("a.bin", () => Readable.from([bytes]))).toEqual({
      name: "a.bin",
      kind: "output",
      size,
      sha256: sha256(bytes),
    });
    expect(sha256(await get("a.bin"))).toBe(sha256(bytes));
  });

  it("accepts the same bytes again under a name, and no others", async () => {
    const { put, get, keys } = await withJob(await start());
    const [first, second] = await Promise.all([put("a", Buffer.from("one")), put("a", Buffer.from("one"))]);
    expect(second).toEqual(first);
    await expect(put("a", Buffer.from("two"))).rejects.toMatchObject(refused("conflict"));
    expect(String(await get("a"))).toBe("one");
    expect(await keys()).toHaveLength(1);
  });

  it("lists in order, with checkpoints apart, and serves attachments", async () => {
    const { put, get, list, plane, session } = await withJob(await start());
    await put("z.html", Buffer.from("<script>"));
    await put("step", Buffer.from("x"), "checkpoint");
    await put("a.patch", Buffer.from("x"), "patch");
    expect([await list(), await list("checkpoint")]).toEqual([["z.html", "a.patch"], ["step"]]);
    await expect(get("absent")).rejects.toMatchObject(refused("not_found"));
    await expect(put("../a", Buffer.from("x"))).rejects.toMatchObject(refused("invalid"));
    const headers = { authorization: `Bearer ${ADMIN_TOKEN}` };
    const reply = await fetch(`${plane.url}/v1/sessions/${session}/artifacts/z.html`, { headers });
    expect(Object.fromEntries(reply.headers)).toMatchObject({
      "content-type": "application/octet-stream",
      "content-disposition": 'attachment; filename="z.html"',
      "x-content-type-options": "nosniff",
    });
  });

  it.each(["is cut off", "outlives its lease"])("keeps nothing of an upload that %s", async (fate) => {
    const { put, list, keys, partial, release } = await withJob(await start());
    const body = new PassThrough();
    const outcome = put("a", () => body).catch((error) => error.kind ?? error.message);
    body.write(randomBytes(6 * MiB));
    await vi.waitUntil(partial, 20_000);
    if (fate === "is cut off") body.destroy(new Error("cut"));
    else await release().then(() => body.end());
    expect(await outcome).toBe(fate === "is cut off" ? "cut" : "lease_lost");
    await vi.waitUntil(async () => (await partial()) === 0, 20_000);
    expect([await list(), await keys()]).toEqual([[], []]);
  });

  it.each([10, MiB])("never completes a download of %i damaged bytes", async (size) => {
    const { put, get, keys, overwrite } = await withJob(await start());
    await put("a", randomBytes(size));
    await overwrite((await keys())[0]!, randomBytes(size));
    await expect(get("a")).rejects.toThrow(/cut off 4 times.*damaged/);
  });
}

describe("in a folder", () =>
  artifactContract(async () => {
    const plane = await startPlane({ log });
    const root = join(plane.home, "artifacts");
    return {
      plane,
      keys: async () => readdirSync(root).filter((name) => name !== "partial"),
      partial: async () => readdirSync(join(root, "partial")).length,
      overwrite: async (key, bytes) => writeFileSync(join(root, key), bytes),
    };
  }));

describe.skipIf(!hasMinio)("on MinIO", () => {
  let minio: Minio;
  let buckets = 0;
  beforeAll(async () => {
    minio = await startMinio();
    for (const [name, value] of Object.entries(minio.env)) vi.stubEnv(name, value);
  });
  afterAll(() => minio.stop());

  async function start() {
    const Bucket = `bucket-${++buckets}`;
    const s3 = new S3({ forcePathStyle: true });
    return {
      plane: await startPlane({ s3: { bucket: Bucket, prefix: "team" }, log }),
      keys: async () => (await s3.listObjectsV2({ Bucket, Prefix: "team/" })).Contents?.map(({ Key }) => Key!) ?? [],
      partial: async () => (await s3.listMultipartUploads({ Bucket })).Uploads?.length ?? 0,
      overwrite: (Key: string, Body: Buffer) => s3.putObject({ Bucket, Key, Body }),
      head: (Key: string) => s3.headObject({ Bucket, Key, ChecksumMode: "ENABLED" }),
    };
  }
  artifactContract(start);

  it.each([
    [1000, /=$/],
    [11 * MiB, /=-3$/],
  ])("has the store check the SHA-256 of %i bytes", async (size, checksum) => {
    const { put, keys, head } = await withJob(await start());
    await put("a", randomBytes(size));
    expect((await head((await keys())[0]!)).ChecksumSHA256).toMatch(checksum);
  });

  it("answers `unavailable` during an outage, and goes on after it", async () => {
    const { put, get } = await withJob(await start());
    await put("a", Buffer.from("before"));
    await minio.kill();
    await expect(put("b", Buffer.from("after"))).rejects.toMatchObject(refused("unavailable"));
    await expect(get("a")).rejects.toThrow(/S3 bucket/);
    await minio.restart();
    await put("b", Buffer.from("after"));
    expect(`${await get("a")} ${await get("b")}`).toBe("before after");
  });
});
