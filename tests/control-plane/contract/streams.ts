import { finished as ended } from "node:stream/promises";
import { expect, it, vi } from "vitest";
import { ADMIN_TOKEN } from "../../support/control-plane.ts";
import type { Start } from "../databases.ts";
import { cancel, delta, finished, notice, openStream, prompt, refused, startJob, until, watch } from "../driver.ts";

export function streamContract(start: Start) {
  it("delivers transient events once, in their place among stored ones of any size", async () => {
    const plane = await start();
    const { session, send } = await startJob(plane);
    const stream = watch(plane, session);
    await until(stream, "run_started");
    const [wide, large] = ["北".repeat(20_000), "x".repeat(100_000)];
    await send(1, [delta("a")]);
    await send(1, [delta("a")]);
    await send(2, [delta(wide), notice(large), delta("b"), notice("c"), finished()]);
    expect((await until(stream, "run_finished")).map(({ seq, text }) => [seq, text])).toEqual([
      [undefined, "a"],
      [undefined, wide],
      [4, large],
      [undefined, "b"],
      [5, "c"],
      [6, undefined],
    ]);
  });

  it("resumes after Last-Event-ID once the job has ended and the server has restarted", async () => {
    const before = await start();
    const { session, append } = await startJob(before);
    await append(notice("a"), notice("b"), finished());
    await before.close();

    const plane = await start();
    const reply = await openStream(plane, `/v1/sessions/${session}/stream?after=1`, ADMIN_TOKEN, {
      "last-event-id": "4",
    });
    expect(reply.headers).toMatchObject({ "content-type": "text/event-stream", "x-accel-buffering": "no" });
    let text = "";
    for await (const chunk of reply) {
      text += chunk;
      if (text.includes("run_finished")) break;
    }
    expect(text.match(/^id: \d+$/gm)).toEqual(["id: 5", "id: 6"]);
  });

  it("shows a runner only what others wrote, until its lease ends", async () => {
    const plane = await start();
    const { session, client, append, release, job } = await startJob(plane);
    await append(notice("mine"));
    await prompt(plane, session);
    const stream = client.follow("GET /v1/jobs/{session}/stream", { session, query: { after: job.last_seq } });
    expect(await until(stream, "prompt")).toMatchObject([{ seq: 5 }]);
    await append(delta("mine"), notice("mine"));
    await cancel(plane, session);
    expect(await until(stream, "cancel_requested")).toMatchObject([{ seq: 7 }]);
    await release();
    await expect(stream.next()).rejects.toMatchObject(refused("lease_lost"));
  });

  it("disconnects a viewer that stops reading, while the job and other viewers go on", async () => {
    const plane = await start();
    const { session, append } = await startJob(plane);
    const stalled = await openStream(plane, `/v1/sessions/${session}/stream`, ADMIN_TOKEN);
    const healthy = watch(plane, session);
    await until(healthy, "run_started");
    for (let step = 0; step < 30; step++) {
      await append(delta("x".repeat(500_000)), notice("step"));
      expect(await until(healthy, "notice")).toHaveLength(2);
    }
    await append(finished());
    await healthy.return(undefined);
    await vi.waitUntil(plane.isIdle, 10_000);
    await expect(ended(stalled.resume())).rejects.toThrow("aborted");
  });
}
