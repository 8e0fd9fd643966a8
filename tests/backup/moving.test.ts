import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { describe, expect, test } from "vitest";
import { backUp } from "../../control-plane/backup/backup.ts";
import { tablesOf } from "../../control-plane/backup/schema.ts";
import { type Migrations, migrationsFor } from "../../control-plane/store/migrations.ts";
import { openDatabase } from "../../control-plane/store/open.ts";
import { MiB } from "../../protocol/limits.ts";
import { startPlane } from "../control-plane/databases.ts";
import { cancel, claim, finished, logOf, notice, read, startJob, submit, typesOf } from "../control-plane/driver.ts";
import { archiveOf, dump, log, putArtifact, restoreTo, run, useStorages } from "./rig.ts";

const storages = Object.entries(useStorages());
const newest = migrationsFor({ byteOrder: "binary" }).length;

const withNextFormat: Migrations = (database) => [
  ...migrationsFor(database),
  [
    "alter table sessions add column shouted text",
    "update sessions set shouted = upper(title)",
    "create table notes (id text primary key, parent text references notes, weight double precision)",
  ],
];

describe.each(storages)("from %s", (_, newSource) => {
  test.each(storages)("every row and stored file arrives in %s", async (_, newTarget) => {
    const [source, target] = [await newSource(), await newTarget()];
    const plane = await startPlane(source);
    const job = await startJob(plane, { text: "Ünïcode 🚢 '); drop table events; --" });
    const files = { large: randomBytes(6 * MiB), empty: Buffer.alloc(0) };
    for (const [name, bytes] of Object.entries(files)) await putArtifact(job, name, bytes);
    await job.append(...Array.from({ length: 450 }, (_, index) => notice(`line ${index}`)));
    await job.append(notice('"'.repeat(MiB)), notice("after a large one"), finished());
    await submit(plane);
    await plane.stop();

    await restoreTo(target, await archiveOf(source));

    const before = await dump(source);
    expect(before.events.length).toBeGreaterThan(450);
    expect(await dump(target)).toEqual({ ...before, signing_keys: [], collector: [] });
    const { admin } = await startPlane(target);
    for (const [name, bytes] of Object.entries(files)) {
      const chunks = await admin.download("GET /v1/sessions/{session}/artifacts/{name}", {
        session: job.session,
        name,
      });
      expect((await buffer(Readable.from(chunks))).equals(bytes)).toBe(true);
    }
    await expect(run(target, "insert into events values ('nobody', 1, 'notice', 2, '{}')")).rejects.toThrow(
      /foreign key/i,
    );
  });

  test("the schema's model has every table, and every reference to a blob has the one shape", async () => {
    const source = await newSource();
    await (await startPlane(source)).stop();
    const tables = tablesOf(migrationsFor, newest);
    expect(["format", ...tables.map(({ name }) => name)].sort()).toEqual(Object.keys(await dump(source)).sort());
    for (const names of tables.map(({ columns }) => columns.map(({ name }) => name))) {
      if (!names.some((name) => name.includes("blob"))) continue;
      expect(names.filter((name) => /blob|^size$|^sha256$/.test(name)).sort()).toEqual(["blob", "sha256", "size"]);
    }
  });

  test("a backup is of one instant, though the server writes between all its parts", async () => {
    const [source, target] = [await newSource(), await newSource()];
    const plane = await startPlane(source);
    const job = await startJob(plane);
    const before = await logOf(plane, job.session);
    const parts: Uint8Array[] = [];
    await backUp(source, async (chunks) => {
      for await (const chunk of chunks) {
        await putArtifact(job, `late-${parts.push(chunk)}`, Buffer.from("late"));
        await job.append(notice("late"));
      }
    });

    expect((await restoreTo(target, Buffer.concat(parts))).blobs).toBe(0);
    const restored = await startPlane(target);
    expect(await logOf(restored, job.session)).toEqual(before);
    expect((await read(restored, job.session)).last_seq).toBe(before.length);
  });

  test("a stored file that is collected during the backup fails it, and the next one is whole", async () => {
    const source = await newSource();
    const plane = await startPlane(source);
    const job = await startJob(plane);
    await putArtifact(job, "patch", Buffer.from("bytes"));
    await job.append(finished());
    const [{ blob }] = await run(source, "select blob from artifacts");
    let deleted = false;
    const overtaken = backUp(source, async (chunks) => {
      for await (const _ of chunks) {
        if (!deleted) await plane.admin.call("DELETE /v1/sessions/{session}", { session: job.session });
        deleted = true;
      }
    });
    await expect(overtaken).rejects.toThrow(`${blob} is missing or damaged, so no backup was written`);
    expect((await restoreTo(await newSource(), await archiveOf(source))).blobs).toBe(0);
  });

  test("runs go on or end, and no earlier token writes, even one whose epoch comes again", async () => {
    const [source, target] = [await newSource(), await newSource()];
    const plane = await startPlane(source);
    const [first, cancelled] = [await startJob(plane), await startJob(plane)];
    await cancel(plane, cancelled.session);
    const archive = await archiveOf(source);
    expect(archive.includes("PRIVATE KEY")).toBe(false);
    await first.release();
    const later = await claim(plane);

    await restoreTo(target, archive);
    const restored = await startPlane(target);
    const resumed = await claim(restored);
    expect([resumed.session, resumed.job.epoch]).toEqual([first.session, later.job.epoch]);
    for (const { job, send } of [first, later]) {
      await expect(send(1, [notice("stale")], restored.as(job.token))).rejects.toMatchObject({
        kind: "unauthenticated",
      });
    }
    await resumed.append(finished());
    expect((await typesOf(restored, first.session)).slice(2)).toEqual(["run_started", "run_started", "run_finished"]);
    expect((await read(restored, cancelled.session)).status).toBe("cancelled");
  });

  test("a target that has only been started is empty, and one with a session is not", async () => {
    const [source, target] = [await newSource(), await newSource()];
    await submit(await startPlane(source));
    const archive = await archiveOf(source);
    const unused = await startPlane(target);
    await unused.runner.call("POST /v1/runners", { body: { name: "idle", slots: 1 } });
    if (target.databaseUrl) await expect(restoreTo(target, archive)).rejects.toThrow("Stop every replica first");
    await unused.stop();
    await run(target, "create table another_program as select 1 as kept");

    await restoreTo(target, archive);
    const before = await dump(target);
    expect(before.another_program).toEqual(['{"kept":1}']);
    await expect(restoreTo(target, archive)).rejects.toThrow("is not empty");
    expect(await dump(target)).toEqual(before);
  });

  test("an older format is migrated, in place or from a backup, and a newer one is refused", async () => {
    const [source, target, third] = [await newSource(), await newSource(), await newSource()];
    const plane = await startPlane(source);
    await submit(plane, { text: "Fix it" });
    await plane.stop();

    await restoreTo(target, await archiveOf(source, withNextFormat), withNextFormat);
    expect((await dump(source)).notes).toBeUndefined();
    await (await openDatabase(source.home, source.databaseUrl, log, withNextFormat)).close();
    for (const storage of [source, target]) {
      expect(await run(storage, "select shouted from sessions")).toEqual([{ shouted: "FIX IT" }]);
    }

    await run(target, "insert into notes values ('z', null, 0.1), ('a', 'z', null)");
    const newer = await archiveOf(target, withNextFormat);
    const refusal = `has format ${newest + 1}, and this installation reads up to format ${newest}. Upgrade Drydock.`;
    await expect(restoreTo(third, newer)).rejects.toThrow(`The backup ${refusal}`);
    await expect(archiveOf(target)).rejects.toThrow(`The database ${refusal}`);
    await expect(startPlane(target)).rejects.toThrow(`The database ${refusal}`);
    await restoreTo(third, newer, withNextFormat);
    expect(await dump(third)).toEqual(await dump(target));
  });

  test("a migration that fails changes nothing", async () => {
    const source = await newSource();
    await (await startPlane(source)).stop();
    const before = await dump(source);
    const failing: Migrations = (database) => [...withNextFormat(database), ["drop table absent"]];
    await expect(openDatabase(source.home, source.databaseUrl, log, failing)).rejects.toThrow("absent");
    expect(await dump(source)).toEqual(before);
  });
});
