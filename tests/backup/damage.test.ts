import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { MAGIC, writeArchive } from "../../control-plane/backup/archive.ts";
import { openBlobs, type Storage } from "../../control-plane/storage.ts";
import { startPlane, temporaryHome } from "../control-plane/databases.ts";
import { finished, startJob } from "../control-plane/driver.ts";
import { archiveOf, dump, putArtifact, restoreTo, run, useStorages } from "./rig.ts";

async function prepare(target: Storage) {
  const source = { home: temporaryHome() };
  const job = await startJob(await startPlane(source));
  for (const name of ["one", "two"]) await putArtifact(job, name, Buffer.from(`bytes of ${name}`));
  await job.append(finished());
  const stored = await run(source, "select blob, name from artifacts order by blob");
  const [keys, files] = [stored.map((row) => row.blob), stored.map((row) => `bytes of ${row.name}`)];
  await (await startPlane(target)).stop();
  const blobs = await openBlobs(target);
  onTestFinished(() => blobs.close());
  const textOf = (key: string) => blobs.get(key).then(async (bytes) => bytes && String(await buffer(bytes)));
  const state = async () => ({ tables: await dump(target), files: await Promise.all(keys.map(textOf)) });
  return { archive: await archiveOf(source), keys, files, blobs, state, before: await state() };
}

/** The archive with its parts edited, and checksums to match. */
function forged(archive: Buffer, edit: (parts: any[]) => unknown): Promise<Buffer> {
  const parts = [];
  for (let at = MAGIC.length + 1; at < archive.length; at += 36 + archive.readUInt32BE(at)) {
    const payload = archive.subarray(at + 4, at + 4 + archive.readUInt32BE(at));
    parts.push(String(payload).startsWith("{") ? JSON.parse(String(payload)) : payload);
  }
  edit(parts);
  return buffer(Readable.from(writeArchive(Readable.from(parts))));
}

const tableOf = (parts: any[], name: string) => parts.find((part) => part.name === name);
const pageOf = (parts: any[], name: string) => parts[parts.indexOf(tableOf(parts, name)) + 1];
const set = (name: string, column: string, value: unknown) => (parts: any[]) => {
  pageOf(parts, name).rows[0][tableOf(parts, name).columns.indexOf(column)] = value;
};

const forgeries: [(parts: any[]) => unknown, string][] = [
  [set("artifacts", "blob", "../drydock.db"), "a row of artifacts does not fit"],
  [set("events", "seq", "one"), "a row of events does not fit"],
  [set("events", "session_id", "nobody"), "its tables do not agree"],
  [set("artifacts", "sha256", "0".repeat(64)), "not the one that its row names"],
  [(parts) => pageOf(parts, "events").rows.push(pageOf(parts, "events").rows[0]), "a row of events does not fit"],
  [(parts) => tableOf(parts, "events").columns.push('x"); drop table sessions; --'), "lacks the table events"],
  [(parts) => parts.splice(parts.indexOf(tableOf(parts, "events")), 2), "lacks the table events"],
  [(parts) => parts.splice(-3, 2), "lacks the stored file"],
  [(parts) => parts.splice(-2, 1, Buffer.from("far more bytes than the row says")), "not the one that its row names"],
  [(parts) => parts.splice(-1, 0, { kind: "blob", key: "../escape" }, Buffer.from("x")), "goes on past its end"],
  [(parts) => parts.push({ kind: "end" }), "goes on past its end"],
  [(parts) => parts.unshift({ kind: "other" }), "cannot be understood"],
];

describe.each(Object.entries(useStorages()))("into %s", (_, newTarget) => {
  test("an archive cut or changed anywhere changes nothing, and the whole one then restores", async () => {
    const target = await newTarget();
    const { archive, state, before } = await prepare(target);
    const place = fc.nat(archive.length - 1);
    const spoiling = fc.asyncProperty(place, fc.boolean(), async (fromEnd, cut) => {
      const at = archive.length - 1 - fromEnd;
      const spoiled = cut ? archive.subarray(0, at) : Buffer.from(archive).fill(archive[at] ^ 0x40, at, at + 1);
      await expect(restoreTo(target, spoiled)).rejects.toThrow(/is damaged|not a Drydock backup|Upgrade Drydock/);
      expect(await state()).toEqual(before);
    });
    await fc.assert(spoiling, { seed: 4, numRuns: 20 });

    await restoreTo(target, archive);
    expect((await state()).files.sort()).toEqual(["bytes of one", "bytes of two"]);
  });

  test("an archive with valid checksums and wrong contents changes nothing", async () => {
    const target = await newTarget();
    const { archive, state, before } = await prepare(target);
    expect(await forged(archive, () => {})).toEqual(archive);
    for (const [edit, message] of forgeries) {
      await expect(restoreTo(target, await forged(archive, edit))).rejects.toThrow(message);
      expect(await state()).toEqual(before);
    }
  });

  test("files that the store already has are used if they match, and never replaced or removed", async () => {
    const target = await newTarget();
    const { archive, keys, files, blobs, state } = await prepare(target);
    for (const [index, key] of keys.entries()) await blobs.put(key, Readable.from([Buffer.from(files[index])]));

    await expect(restoreTo(target, archive.subarray(0, -1))).rejects.toThrow("cut short");
    expect((await state()).files).toEqual(files);
    await blobs.put(keys[1], Readable.from([Buffer.from("another's")]));
    await expect(restoreTo(target, archive)).rejects.toThrow("has another file named");
    expect((await state()).files).toEqual([files[0], "another's"]);
    await blobs.remove(keys[1]);
    await restoreTo(target, archive);
    expect((await state()).files).toEqual(files);
  });
});
