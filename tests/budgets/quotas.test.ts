import { setMaxListeners } from "node:events";
import { expect, it, onTestFinished } from "vitest";
import { openLines } from "../../control-plane/budgets/turns.ts";
import { onEachDatabase } from "../control-plane/databases.ts";
import { cancel, claim, finished, type Leased, prompt, read, refused, submit } from "../control-plane/driver.ts";
import { addUsers, databaseOf, setQuota } from "./rig.ts";

onEachDatabase((start) => {
  it("gives the next job to the user with the fewest running, and alternates on a single slot", async () => {
    const plane = await start();
    const [busy, quiet] = await addUsers(plane, ["busy", "quiet"]);
    const queued: string[] = [];
    for (const user of [busy, busy, busy, busy, quiet, quiet, quiet]) queued.push(await submit(user));
    const next = async () => {
      const job = await claim(plane);
      return { ...job, place: queued.indexOf(job.session) };
    };
    const running = [await next(), await next(), await next()];
    expect(running.map(({ place }) => place)).toEqual([0, 4, 1]);
    for (const job of running) await job.append(finished());
    const places = [];
    for (let left = 4; left > 0; left--) {
      const job = await next();
      places.push(job.place);
      await job.append(finished());
    }
    expect(places).toEqual([5, 2, 6, 3]);
  });

  it("holds quotas exactly under concurrent claims, and wakes one when a job ends or a quota rises", async () => {
    const plane = await start();
    const replicas = plane.databaseUrl ? [plane, await start(), await start()] : [plane];
    const [one, two] = await addUsers(plane, ["one", "two"], ["other"]);
    await setQuota(plane, { name: "*", running: 0 });
    await setQuota(plane, { scope: "project", name: "other", running: 1 });
    for (let count = 0; count < 4; count++) {
      for (const project of ["other", "default"]) for (const user of [one, two]) await submit(user, {}, { project });
    }
    const leaving = new AbortController();
    setMaxListeners(0, leaving.signal);
    onTestFinished(() => leaving.abort());
    const jobs: Leased[] = [];
    for (let index = 0; index < 12; index++) {
      claim(replicas[index % replicas.length], leaving.signal).then(
        (job) => jobs.push(job),
        () => {},
      );
    }
    const sql = await databaseOf(plane);
    async function expectRunning(claims: number, owners: string[]) {
      await expect.poll(() => jobs.length, { timeout: 4000 }).toBe(claims);
      expect(await openLines(sql)).toEqual([]);
      const rows = await sql.selectFrom("sessions").selectAll().where("job", "=", "leased").orderBy("owner").execute();
      expect(rows.map(({ owner }) => owner)).toEqual(owners);
      expect(rows.filter(({ project }) => project === "other")).toHaveLength(1);
    }
    await setQuota(plane, { name: "*", running: 2 });
    await expectRunning(4, ["one", "one", "two", "two"]);
    await jobs[0].append(finished());
    await expectRunning(5, ["one", "one", "two", "two"]);
    await setQuota(plane, { name: "two", running: 3 });
    await expectRunning(6, ["one", "one", "two", "two", "two"]);
    expect((await one.admin.call("GET /v1/quotas", {})).quotas.map(({ name }) => name)).toEqual(["other", "*"]);
  });

  it("finds one user's only job behind another's 10,000, and queues no more of those", async () => {
    const plane = await start();
    const [quiet] = await addUsers(plane, ["quiet"]);
    const first = await submit(plane);
    const sql = await databaseOf(plane);
    const row = await sql.selectFrom("sessions").selectAll().executeTakeFirstOrThrow();
    for (let thousand = 0; thousand < 10; thousand++) {
      const copy = (_: unknown, index: number) => ({
        ...row,
        id: `${thousand}-${index}`,
        queued_at: row.queued_at + 1,
      });
      await sql
        .insertInto("sessions")
        .values(Array.from({ length: 1000 }, copy))
        .execute();
    }
    const only = await submit(quiet);
    expect([(await claim(plane)).session, (await claim(plane)).session]).toEqual([first, only]);
    await expect(submit(plane)).rejects.toThrow(/admin has 10000 jobs queued/);
  });

  it("bounds a user's queue, but not prompts to a run that is in it", async () => {
    const plane = await start();
    await setQuota(plane, { name: "*", queued: 1 });
    await setQuota(plane, { queued: 2 });
    const [session] = [await submit(plane), await submit(plane)];
    await expect(submit(plane)).rejects.toMatchObject(refused("rate_limited"));
    await prompt(plane, session);
    await cancel(plane, session);
    expect((await read(plane, await submit(plane))).status).toBe("queued");
  });
});
