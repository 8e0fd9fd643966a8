import { expect, it, onTestFinished } from "vitest";
import { Source } from "../../../cli/remote/source.ts";
import { readLog } from "../../../protocol/history.ts";
import { MiB, sizeLimits } from "../../../protocol/limits.ts";
import { emptySummary, summarize } from "../../../protocol/summary.ts";
import type { Start } from "../databases.ts";
import {
  claim,
  delta,
  finished,
  logOf,
  notice,
  prompt,
  read,
  refused,
  said,
  startJob,
  submit,
  typesOf,
  until,
  watch,
} from "../driver.ts";

export function logContract(start: Start) {
  it("numbers events without gaps under concurrent writers, and keeps their fold", async () => {
    const plane = await start();
    const { session, append } = await startJob(plane, { text: "\n  Fix the build\r\nthen test" });
    const appending = async () => {
      for (let step = 0; step < 15; step++) await append(delta("…"), said(2, 10), notice(`step ${step}`));
    };
    await Promise.all([appending(), ...Array.from({ length: 15 }, () => prompt(plane, session))]);

    const log = await logOf(plane, session);
    expect(log.map((event) => event.seq)).toEqual(Array.from({ length: 48 }, (_, index) => index + 1));
    expect(log.reduce(summarize, emptySummary)).toMatchObject({ status: "running", usage: { input_tokens: 150 } });
    expect(await read(plane, session)).toMatchObject({
      ...log.reduce(summarize, emptySummary),
      last_seq: 48,
      title: "Fix the build",
    });
  });

  it("acknowledges a repeated batch, the final one too, and stores it once", async () => {
    const plane = await start();
    const { session, send } = await startJob(plane);
    expect(await Promise.all([send(1, [notice("a")]), send(1, [notice("a")])])).toEqual([
      { last_seq: 4 },
      { last_seq: 4 },
    ]);
    await send(2, [finished()]);
    await prompt(plane, session);
    await claim(plane);
    expect(await send(2, [finished()])).toEqual({ last_seq: 5 });
    await expect(send(3, [notice("late")])).rejects.toMatchObject(refused("lease_lost"));
    expect((await typesOf(plane, session)).slice(3)).toEqual(["notice", "run_finished", "prompt", "run_started"]);
  });

  it("commits the good batches that arrive beside a refused one", async () => {
    const plane = await start();
    const jobs = [await startJob(plane), await startJob(plane), await startJob(plane)];
    await jobs[1]!.release();
    const results = await Promise.allSettled(jobs.map((job) => job.append(notice(job.session))));
    expect(results.map((result) => result.status)).toEqual(["fulfilled", "rejected", "fulfilled"]);
    expect((await logOf(plane, jobs[2]!.session)).at(-1)).toMatchObject({ seq: 4, text: jobs[2]!.session });
  });

  it("stores NUL and half a surrogate pair as well-formed text", async () => {
    const plane = await start();
    const body = '{"workspace":{"kind":"empty"},"image":"a\\u0000","prompt":{"text":"a\\u0000b\\ud83d"}}';
    await fetch(`${plane.url}/v1/sessions`, {
      method: "POST",
      body,
      headers: { authorization: "Bearer test-admin-token" },
    });
    const { session } = await claim(plane);
    expect((await logOf(plane, session))[1].text).toBe("a␀b\ufffd");
    expect((await read(plane, session)).title).toBe("a␀b\ufffd");
  });

  it("pages by count, however large the events are", async () => {
    const plane = await start();
    const { session, append } = await startJob(plane);
    await append(...["a", "b", "c", "d", "e"].map((letter) => notice(letter.repeat(600_000))));
    const { events } = await plane.admin.call("GET /v1/sessions/{session}/events", {
      session,
      query: { after: 3, limit: 4 },
    });
    expect(events.map((event: any) => `${event.seq}${event.text.at(-1)}`)).toEqual(["4a", "5b", "6c", "7d"]);
  });

  it("reads a long log whole or by type, across pages that are full, empty or cut by size", async () => {
    const plane = await start();
    const { session, append } = await startJob(plane);
    for (let batch = 0; batch < 5; batch++) await append(...Array(500).fill(notice('a "line",\n')));
    const { last_seq: through } = await append(...Array(3).fill(notice("x".repeat(700_000))), said(2), finished());
    const seqs = async (range: object) => {
      const found: number[] = [];
      for await (const { seq } of readLog(plane.admin, session, { through, ...range })) found.push(seq);
      return found;
    };
    expect(await seqs({})).toEqual(Array.from({ length: 2508 }, (_, index) => index + 1));
    expect(await seqs({ types: ["prompt", "assistant_message", "run_finished"] })).toEqual([2, 2507, 2508]);
    expect(await seqs({ types: ["notice", "run_finished"], after: 2503, through: 2507 })).toEqual([2504, 2505, 2506]);
    const misspelt = { session, query: { types: "prompt,promt" } };
    await expect(plane.admin.call("GET /v1/sessions/{session}/events", misspelt)).rejects.toMatchObject(
      refused("invalid"),
    );
  });

  it("refuses to fork or move a log over the limit", async () => {
    const plane = await start();
    const { session, append } = await startJob(plane);
    await append(notice("x".repeat(MiB)), finished());
    const { logBytes } = sizeLimits;
    onTestFinished(() => void Object.assign(sizeLimits, { logBytes }));
    const fork = () => plane.admin.call("POST /v1/sessions/{session}/forks", { session, body: {} });
    const move = async () => Source.read(plane.admin, await read(plane, session));

    Object.assign(sizeLimits, { logBytes: MiB });
    await expect(fork()).rejects.toThrow("over 1 MiB, too long to fork");
    await expect(move()).rejects.toThrow("over 1 MiB, too long to move");
    Object.assign(sizeLimits, { logBytes: 2 * MiB });
    expect([(await fork()).seq, (await move()).log.length]).toEqual([5, 5]);
  });

  it("gives an imported log whole to a follower, who is told only of its end", async () => {
    const plane = await start();
    const body = { workspace: { kind: "empty" }, title: "Moved", images: [], mode: "auto" } as const;
    const { session_id: session } = await plane.admin.call("POST /v1/imports", { body });
    const stream = watch(plane, session);
    await until(stream, "session_created");
    const events = Array.from({ length: 450 }, (_, index) => ({ ...notice(`line ${index}`), seq: index + 1, at: 0 }));
    await plane.admin.call("PUT /v1/imports/{session}/log", { session, body: { events } });
    const heard = await until(stream, "imported");
    await stream.return(undefined);
    expect(heard.map(({ seq, text }) => [seq, text])).toEqual([
      ...events.map(({ seq, text }) => [seq + 1, text]),
      [452, undefined],
    ]);
  });

  it("makes one session, or one prompt, of a repeated idempotency key", async () => {
    const plane = await start();
    const create = (text: string) =>
      plane.admin.call("POST /v1/sessions", {
        body: { workspace: { kind: "empty" }, prompt: { text } },
        headers: { "idempotency-key": "one" },
      });
    const [first, ...repeats] = await Promise.all([create("a"), create("a"), create("a")]);
    expect(repeats).toEqual([first, first]);
    await expect(create("b")).rejects.toMatchObject(refused("conflict"));

    const call = { session: first.session_id, body: { text: "more" }, headers: { "idempotency-key": "two" } };
    const add = () => plane.admin.call("POST /v1/sessions/{session}/prompts", call);
    expect((await Promise.all([add(), add()])).map((receipt) => receipt.seq)).toEqual([3, 3]);
    expect((await plane.admin.call("GET /v1/sessions", {})).sessions).toMatchObject([{ last_seq: 3 }]);
  });

  it("lists sessions newest first, by page and by prefix", async () => {
    const plane = await start();
    const list = async (query: object) => (await plane.admin.call("GET /v1/sessions", { query })).sessions;
    const made = await Promise.all(Array.from({ length: 5 }, () => submit(plane)));
    const all = await list({});
    expect(all.map(({ id }) => id).sort()).toEqual(made.toSorted());
    expect(all.map(({ created_at }) => created_at)).toEqual(
      all
        .map(({ created_at }) => created_at)
        .sort()
        .reverse(),
    );
    expect(await list({ before: all[1]!.id, limit: 2 })).toEqual(all.slice(2, 4));
    expect(await list({ prefix: made[0]!.slice(0, 6) })).toMatchObject([{ id: made[0] }]);
    expect(await list({ prefix: "%\0" })).toEqual([]);
  });

  it("pins the first image, and refuses a batch that names another", async () => {
    const plane = await start();
    const { session, append } = await startJob(plane);
    const pin = (digest: string) => ({ type: "image_pinned", image: "app:1", digest }) as const;
    await append(pin("sha256:one"));
    await append(pin("sha256:one"));
    await expect(append(notice("lost"), pin("sha256:two"))).rejects.toMatchObject(refused("conflict"));
    expect(await read(plane, session)).toMatchObject({ image_digest: "sha256:one", last_seq: 5 });
  });
}
