import { randomUUID } from "node:crypto";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { S3 } from "@aws-sdk/client-s3";
import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, it, onTestFinished, vi } from "vitest";
import type { ControlPlaneOptions } from "../../control-plane/server.ts";
import { openBlobs } from "../../control-plane/storage.ts";
import { addUsers, databaseOf, listBudgets, setClock } from "../budgets/rig.ts";
import { startPlane, temporaryHome } from "../control-plane/databases.ts";
import {
  cancel,
  finished,
  type Leased,
  logOf,
  read,
  refused,
  said,
  startJob,
  submit,
} from "../control-plane/driver.ts";
import type { TestPlane } from "../support/control-plane.ts";
import { hasMinio, type Minio, startMinio } from "../support/minio.ts";
import { hasPostgres, type Postgres, startPostgres } from "../support/postgres.ts";

interface Backend {
  options: Partial<ControlPlaneOptions> & { home: string };
  beginUpload(key: string): unknown;
  /** Makes the store fail, and returns what mends it. */
  breakStore(): Promise<() => unknown>;
}

const DAY = 86_400_000;
const NOTHING = { sessions: 0, checkpoints: 0, packs: 0, blobs: 0, failure: null };
const tree = { workspace: { kind: "tree", key: "a".repeat(64), name: "app" } } as const;

const later = (days: number) => setClock(Date.now() + days * DAY);
const gc = (plane: TestPlane) => plane.admin.call("POST /v1/gc", {});
const remove = (plane: TestPlane, session: string) => plane.admin.call("DELETE /v1/sessions/{session}", { session });
const fork = async (plane: TestPlane, session: string) =>
  (await plane.admin.call("POST /v1/sessions/{session}/forks", { session, body: {} })).session_id;
const get = async (plane: TestPlane, session: string, name: string) =>
  text(await plane.admin.download("GET /v1/sessions/{session}/artifacts/{name}", { session, name }));
const put = ({ client, session }: Leased, name: string) =>
  client.call("PUT /v1/jobs/{session}/artifacts/{name}", {
    session,
    name,
    query: { kind: "checkpoint" },
    body: Buffer.from(name),
  });
const pack = async (plane: TestPlane, session: string, content: string) =>
  (await plane.admin.call("POST /v1/sessions/{session}/packs", { session, body: Buffer.from(content) })).pack;
const snapshot = (plane: TestPlane, session: string, ...packs: string[]) =>
  plane.admin.call("PUT /v1/sessions/{session}/snapshot", {
    session,
    body: { commit: "1".repeat(40), head: null, branch: null, shallow: [], packs },
  });

/** A finished session with one checkpoint, named "files". */
async function runSession(plane: TestPlane) {
  const job = await startJob(plane);
  const artifact = await put(job, "files");
  await job.append(said(2, 70), { type: "checkpoint", call_id: null, artifact, files: 1 }, finished());
  return job.session;
}

function retentionContract(backend: () => Promise<Backend>) {
  async function start(more: Partial<ControlPlaneOptions> = {}) {
    const given = await backend();
    const plane = await startPlane({ ...given.options, log: pino({ level: "silent" }), leaseMs: 90 * 60_000, ...more });
    const blobs = await openBlobs(given.options);
    onTestFinished(blobs.close);
    async function keys() {
      const found = [];
      for await (const { key } of blobs.list("")) if (key !== "partial") found.push(key);
      return found;
    }
    return { ...given, plane, blobs, keys };
  }

  it("deletes a session's events and files together, for its owner, once it is at rest, and keeps it spent", async () => {
    const { plane, keys } = await start();
    const [other] = await addUsers(plane, ["other"]);
    const session = await runSession(plane);
    const queued = await submit(plane, {}, { shared: true });
    await expect(remove(plane, queued)).rejects.toMatchObject(refused("conflict"));
    await cancel(plane, queued);
    await expect(remove(other, queued)).rejects.toMatchObject(refused("forbidden"));
    await remove(plane, queued);
    await remove(plane, session);
    await expect(logOf(plane, session)).rejects.toMatchObject(refused("not_found"));
    expect(await keys()).toEqual([]);
    expect(await (await databaseOf(plane)).selectFrom("events").selectAll().execute()).toEqual([]);
    expect((await listBudgets(plane)).spent.total.tokens).toBe(70);
  });

  it("keeps a file for as long as a fork has it, even one made while its parent is deleted", async () => {
    const { plane, keys } = await start();
    const first = await runSession(plane);
    let session = await fork(plane, first);
    await remove(plane, first);
    for (let round = 0; round < 10; round++) {
      expect(await get(plane, session, "files")).toBe("files");
      const [forked] = await Promise.allSettled([
        fork(plane, session),
        read(plane, session).then(() => remove(plane, session)),
        gc(plane),
      ]);
      if (forked.status === "rejected") expect(forked.reason).toMatchObject(refused("not_found"));
      session = forked.status === "fulfilled" ? forked.value : await runSession(plane);
    }
    expect(await keys()).toHaveLength(1);
    await remove(plane, session);
    expect(await keys()).toEqual([]);
  });

  it("removes later, from another process, the files that could not go with their session", async () => {
    const { plane, keys, breakStore, options } = await start();
    const session = await runSession(plane);
    const mend = await breakStore();
    await remove(plane, session);
    expect((await gc(plane)).failure).toMatch(/cannot/);
    await plane.stop();
    await mend();
    expect(await keys()).toHaveLength(1);
    expect(await gc(await startPlane(options))).toEqual({ ...NOTHING, blobs: 1 });
    expect(await keys()).toEqual([]);
  });

  it("expires sessions on its timer, but never one with a run under way", async () => {
    vi.useFakeTimers({ toFake: ["setInterval", "clearInterval", "Date"], now: Date.now() - 31 * DAY });
    onTestFinished(() => void vi.useRealTimers());
    const { plane, keys } = await start({ retentionDays: 30 });
    await runSession(plane);
    const running = await startJob(plane);
    vi.setSystemTime(Date.now() + 2 * DAY);
    const recent = await runSession(plane);
    vi.setSystemTime(Date.now() + 29 * DAY);
    vi.advanceTimersByTime(5 * 60_000);
    await expect.poll(keys, { timeout: 20_000 }).toHaveLength(1);
    const { sessions } = await plane.admin.call("GET /v1/sessions", {});
    expect(sessions.map(({ id }) => id)).toEqual([recent, running.session]);
  });

  it("collects checkpoints that no event names, a day after their run ended", async () => {
    const { plane, keys } = await start();
    await runSession(plane);
    const [ended, running] = [await startJob(plane), await startJob(plane)];
    await put(ended, "unlogged");
    await put(running, "not-yet-logged");
    await ended.append(finished());
    expect(await gc(plane)).toEqual(NOTHING);
    later(400);
    expect(await gc(plane)).toEqual({ ...NOTHING, checkpoints: 1, blobs: 1 });
    expect(await get(plane, running.session, "not-yet-logged")).toBe("not-yet-logged");
    expect(await keys()).toHaveLength(2);
  });

  it("collects packs that no snapshot needs, unless a run may be about to name them", async () => {
    const { plane, keys } = await start();
    const sessions = [];
    for (const content of ["old", "new"]) {
      const session = await submit(plane, {}, tree);
      await pack(plane, session, `unused ${content}`);
      await snapshot(plane, session, await pack(plane, session, "base"), await pack(plane, session, content));
      await cancel(plane, session);
      sessions.push(session);
    }
    expect(await gc(plane)).toEqual(NOTHING);
    later(2);
    const sending = await submit(plane, {}, tree);
    expect(await gc(plane)).toEqual(NOTHING);
    await cancel(plane, sending);
    expect(await gc(plane)).toEqual({ ...NOTHING, packs: 2, blobs: 2 });
    for (const session of sessions) await remove(plane, session);
    expect(await gc(plane)).toEqual({ ...NOTHING, packs: 1, blobs: 1 });
    await remove(plane, sending);
    expect(await gc(plane)).toEqual({ ...NOTHING, packs: 2, blobs: 2 });
    expect(await keys()).toEqual([]);
    const session = await submit(plane, {}, tree);
    expect(await plane.admin.call("GET /v1/sessions/{session}/snapshot", { session })).toEqual({ snapshot: null });
  });

  it("collects what a crash left of its own uploads, and nothing of another database's", async () => {
    const { plane, blobs, keys, beginUpload } = await start();
    await runSession(plane);
    const [named] = await keys();
    const ours = () => named.slice(0, 8) + randomUUID().slice(8);
    const foreign = randomUUID();
    for (const key of [foreign, ours()]) await blobs.put(key, [Buffer.from("bytes")] as any);
    for (const key of [randomUUID(), ours()]) await beginUpload(key);
    expect(await gc(plane)).toEqual(NOTHING);
    later(2);
    expect(await gc(plane)).toEqual({ ...NOTHING, blobs: 2 });
    expect((await keys()).sort()).toEqual([named, foreign].sort());
    expect(await gc(plane)).toEqual(NOTHING);
  });
}

describe("on SQLite and a folder", () =>
  retentionContract(async () => {
    const home = temporaryHome();
    const folder = join(home, "artifacts");
    return {
      options: { home },
      beginUpload: (key) => writeFileSync(join(folder, "partial", key), "half"),
      async breakStore() {
        renameSync(folder, `${folder}.away`);
        writeFileSync(folder, "");
        return () => {
          rmSync(folder);
          renameSync(`${folder}.away`, folder);
        };
      },
    };
  }));

describe.skipIf(!hasPostgres || !hasMinio)("on PostgreSQL and MinIO", () => {
  let postgres: Postgres;
  let minio: Minio;
  beforeAll(async () => {
    [postgres, minio] = await Promise.all([startPostgres(["fsync=off"]), startMinio()]);
    for (const [name, value] of Object.entries(minio.env)) vi.stubEnv(name, value);
  });
  afterAll(() => Promise.all([postgres.stop(), minio.stop()]));

  retentionContract(async () => {
    const bucket = randomUUID();
    return {
      options: { home: temporaryHome(), databaseUrl: await postgres.createDatabase(), s3: { bucket, prefix: "team" } },
      beginUpload: (key) =>
        new S3({ forcePathStyle: true }).createMultipartUpload({ Bucket: bucket, Key: `team/${key}` }),
      breakStore: () => minio.kill().then(() => minio.restart),
    };
  });
});
