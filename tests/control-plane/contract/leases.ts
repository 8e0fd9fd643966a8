import { expect, it, onTestFinished, vi } from "vitest";
import type { Start } from "../databases.ts";
import {
  claim,
  delta,
  logOf,
  notice,
  openJobStream,
  refused,
  said,
  startJob,
  typesOf,
  until,
  watch,
} from "../driver.ts";

export function leaseContract(start: Start) {
  it("hands an expired lease over, and refuses all that its old holder tries", async () => {
    const plane = await start({ leaseMs: 300 });
    const stale = await startJob(plane, {}, { workspace: { kind: "git", url: "https://git.test/a" } });
    const { session, client } = stale;
    expect((await claim(plane)).job).toMatchObject({ session_id: session, epoch: 2 });

    const body = Buffer.from("bytes");
    const snapshot = { commit: "a".repeat(40), head: null, branch: null, shallow: [], packs: [] };
    const attempts = await Promise.allSettled([
      stale.append(notice("late")),
      stale.append(delta("late")),
      stale.heartbeat(),
      stale.release(),
      client.call("PUT /v1/jobs/{session}/artifacts/{name}", { session, name: "a", query: { kind: "patch" }, body }),
      client.call("POST /v1/sessions/{session}/packs", { session, body }),
      client.call("PUT /v1/sessions/{session}/snapshot", { session, body: snapshot }),
      client.call("GET /v1/sessions/{session}/snapshot", { session }),
      client.call("GET /v1/sessions/{session}/events", { session }),
      client.download("GET /v1/sessions/{session}/artifacts/{name}", { session, name: "a" }),
      client.follow("GET /v1/jobs/{session}/stream", { session }).next(),
    ]);
    expect(attempts.map((attempt: any) => attempt.reason?.kind)).toEqual(attempts.map(() => "lease_lost"));
    expect((await typesOf(plane, session)).slice(2)).toEqual(["run_started", "run_started"]);
  });

  it("keeps a lease that is renewed while a later one expires", async () => {
    const plane = await start({ leaseMs: 2000 });
    const alive = await startJob(plane);
    const silent = await startJob(plane);
    let taken: string | undefined;
    void claim(plane).then(({ session }) => {
      taken = session;
    });
    while (!taken) await alive.heartbeat();
    expect(taken).toBe(silent.session);
    expect(await alive.append(notice("still here"))).toEqual({ last_seq: 4 });
  });

  it("takes back a claim whose runner is never heard from, long before a lease would end", async () => {
    const plane = await start({ leaseMs: 15_000 });
    const heard = await startJob(plane);
    await openJobStream(plane, heard);
    const lost = await startJob(plane);
    expect((await claim(plane)).session).toBe(lost.session);
    // This lease is the older, and has not been renewed since.
    expect(await heard.append(notice("still here"))).toEqual({ last_seq: 4 });
  });

  it("ends only the silent lease when the clock is set back", async () => {
    const plane = await start({ leaseMs: 2000 });
    const [alive, silent] = [await startJob(plane), await startJob(plane)];
    vi.useFakeTimers({ toFake: ["Date"], now: Date.now() - 600_000 });
    onTestFinished(() => void vi.useRealTimers());
    let taken: string | undefined;
    void claim(plane).then(({ session }) => {
      taken = session;
    });
    while (!taken) await alive.heartbeat();
    expect(taken).toBe(silent.session);
  });

  it("ends a lease early when its stream drops, unless the stream comes back", async () => {
    const plane = await start({ leaseMs: 600_000 });
    const [returning, dead] = [await startJob(plane), await startJob(plane)];
    (await openJobStream(plane, returning)).destroy();
    await openJobStream(plane, returning);
    (await openJobStream(plane, dead)).destroy();
    expect((await claim(plane)).session).toBe(dead.session);
    expect(await returning.append(notice("still here"))).toEqual({ last_seq: 4 });
  });

  it("counts lost leases anew once a run has made twenty steps", async () => {
    const plane = await start();
    let held = await startJob(plane);
    const { session } = held;
    const giveUp = () => held.client.call("POST /v1/jobs/{session}/give-up", { session, body: { error: "No disk." } });
    for (const steps of [0, 0, 0, 0, 20, 19, 19, 19]) {
      await held.append(...Array.from({ length: steps }, () => said(2)));
      await giveUp();
      held = await claim(plane);
    }
    await giveUp();
    const error = expect.stringMatching(/^5 runners .* said: No disk\.$/);
    expect((await logOf(plane, session)).slice(-2)).toMatchObject([{ epoch: 9 }, { reason: "runners_lost", error }]);
  });

  it("fails a run after five lost leases, not counting releases", async () => {
    const plane = await start();
    const first = await startJob(plane);
    await first.release();
    await first.release();
    await expect(first.append(notice("late"))).rejects.toMatchObject(refused("lease_lost"));
    await plane.close();

    const impatient = await start({ leaseMs: 120 });
    for (let lost = 0; lost < 5; lost++) await claim(impatient);
    const stream = watch(impatient, first.session);
    await until(stream, "run_finished");
    await stream.return(undefined);
    const log = await logOf(impatient, first.session);
    expect(log.slice(-2)).toMatchObject([{ epoch: 6 }, { status: "failed", reason: "runners_lost" }]);
  });
}
