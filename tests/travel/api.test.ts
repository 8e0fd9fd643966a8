import { text } from "node:stream/consumers";
import { expect, it } from "vitest";
import { onEachDatabase } from "../control-plane/databases.ts";
import {
  cancel,
  claim,
  finished,
  type Leased,
  logOf,
  notice,
  prompt,
  read,
  refused,
  said,
  startJob,
} from "../control-plane/driver.ts";
import type { TestPlane } from "../support/control-plane.ts";

async function waiting(plane: TestPlane) {
  const job = await startJob(plane);
  const subject = { kind: "tool", call_id: "a", tool: "bash", scope: "make" } as const;
  await job.append({ type: "approval_requested", approval_id: "q", subject, reason: "" });
  return job;
}
const sleep = ({ client, session, job }: Leased) =>
  client.call("POST /v1/jobs/{session}/sleep", { session, body: { heard: job.last_seq } });
const approve = (plane: TestPlane, session: string) =>
  plane.admin.call("POST /v1/sessions/{session}/approvals/{approval}", {
    session,
    approval: "q",
    body: { answer: "once" },
  });

/** A session with one step, whose checkpoint `store` logs. */
async function stepped(plane: TestPlane, asked = {}) {
  const job = await startJob(plane, {}, asked);
  const { session, client } = job;
  const upload = { session, name: "checkpoint-1", query: { kind: "checkpoint" }, body: Buffer.from("bytes") } as const;
  const artifact = await client.call("PUT /v1/jobs/{session}/artifacts/{name}", upload);
  await job.append({ ...said(2, 50), tool_calls: [{ id: "a", name: "bash", arguments: "{}" }] } as any, {
    type: "tool_result",
    call_id: "a",
    outcome: "ok",
    output: "",
    duration_ms: 1,
    awaits_checkpoint: true,
  });
  return { ...job, store: () => job.append({ type: "checkpoint", call_id: "a", artifact, files: 1 }) };
}

onEachDatabase((start) => {
  it("queues a sleeping run again, whether the answer comes before, during or after", async () => {
    const plane = await start();
    const orders = [
      async (job: Leased, wake: () => unknown) => [await wake(), await sleep(job)],
      async (job: Leased, wake: () => unknown) => [await sleep(job), await sleep(job), await wake()],
      (job: Leased, wake: () => unknown) => Promise.all([sleep(job), wake()]),
    ];
    for (const wake of [approve, prompt]) {
      for (const order of orders) {
        const job = await waiting(plane);
        await order(job, () => wake(plane, job.session));
        const next = await claim(plane);
        expect([next.session, next.job.epoch]).toEqual([job.session, 2]);
      }
    }
  });

  it("keeps a sleeping run out of the queue, and lets a cancel through on either side", async () => {
    const plane = await start();
    const [asleep, cancelled] = [await waiting(plane), await waiting(plane)];
    await sleep(asleep);
    await cancel(plane, cancelled.session);
    await sleep(cancelled);
    expect((await read(plane, cancelled.session)).status).toBe("cancelled");
    expect((await read(plane, asleep.session)).status).toBe("asleep");
    expect((await startJob(plane)).session).not.toBe(asleep.session);
    await expect(asleep.append(notice("late"))).rejects.toMatchObject(refused("lease_lost"));
    await cancel(plane, asleep.session);
    expect((await claim(plane)).session).toBe(asleep.session);
  });

  it("logs a repeated rewind once, and refuses one from an old view of the log", async () => {
    const plane = await start();
    const { session, store, append } = await stepped(plane);
    await store();
    const { last_seq } = await append(finished());
    const rewind = (body: object) =>
      plane.admin.call("POST /v1/sessions/{session}/rewinds", { session, body: { last_seq, ...body } });
    await expect(rewind({ last_seq: last_seq - 1 })).rejects.toMatchObject(refused("conflict"));
    expect(await Promise.all([rewind({}), rewind({})])).toEqual(Array(2).fill({ seq: last_seq + 1, step: 0 }));
    expect((await logOf(plane, session)).length).toBe(last_seq + 1);
  });

  it("keeps a fork's files when its parent, of another source, is deleted", async () => {
    const plane = await start();
    const workspace = { kind: "tree", key: "a".repeat(64), name: "project" } as const;
    const { session, store, append } = await stepped(plane, { workspace, shared: true });
    const { pack } = await plane.admin.call("POST /v1/sessions/{session}/packs", {
      session,
      body: Buffer.from("PACK"),
    });
    const body = { commit: "b".repeat(40), head: null, branch: null, shallow: [], packs: [pack] };
    await plane.admin.call("PUT /v1/sessions/{session}/snapshot", { session, body });
    await store();
    await append(finished());
    const fork = await plane.admin.call("POST /v1/sessions/{session}/forks", { session, body: { at: "1" } });
    await plane.admin.call("DELETE /v1/sessions/{session}", { session });
    await plane.admin.call("POST /v1/gc", {});

    const files = { session: fork.session_id, name: "checkpoint-1", pack };
    expect(await text(await plane.admin.download("GET /v1/sessions/{session}/artifacts/{name}", files))).toBe("bytes");
    expect(await text(await plane.admin.download("GET /v1/sessions/{session}/packs/{pack}", files))).toBe("PACK");
    expect((await read(plane, fork.session_id)).shared).toBe(false);
  });

  it("holds a fork at any step, and its own forks, to the rules that came with the files", async () => {
    const plane = await start();
    const deny = [{ host: "first.test" }];
    let { session, append } = await startJob(plane, { settings: { restriction: { egress: { deny } } } });
    await append(finished());
    for (const at of [undefined, "0", "0", undefined]) {
      session = (await plane.admin.call("POST /v1/sessions/{session}/forks", { session, body: { at } })).session_id;
      await prompt(plane, session);
      const next = await claim(plane);
      expect(next.job.policy.egress.deny).toEqual(deny);
      await next.append(said(next.job.last_seq), finished());
    }
  });

  it("forks a long, running session once its step is stored, and once for each key", async () => {
    const plane = await start();
    const { session, store, append } = await stepped(plane);
    const fork = (at?: string) =>
      plane.admin.call("POST /v1/sessions/{session}/forks", {
        session,
        body: { at },
        headers: { "idempotency-key": `k${at}` },
      });
    await expect(fork("1")).rejects.toMatchObject(refused("conflict"));
    await store();
    const [{ session_id }, ...repeats] = await Promise.all([fork("1"), fork("1"), fork("1")]);
    expect([...repeats, await fork("1")]).toMatchObject(Array(3).fill({ session_id }));
    expect(await read(plane, session_id)).toMatchObject({
      status: "finished",
      forked_from: session,
      usage: { input_tokens: 0 },
    });
    await expect(prompt(plane, session_id, { sends_snapshot: true })).rejects.toMatchObject(refused("conflict"));

    for (let batch = 0; batch < 30; batch++) await append(...Array(500).fill(notice("more")));
    const { last_seq } = await append(finished());
    const whole = await fork();
    expect([whole.seq, (await read(plane, whole.session_id)).last_seq]).toEqual([last_seq, last_seq]);
  });
});
