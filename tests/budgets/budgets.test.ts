import { expect, it } from "vitest";
import { onEachDatabase } from "../control-plane/databases.ts";
import {
  claim,
  finished,
  logOf,
  prompt,
  read,
  refused,
  said,
  startJob,
  submit,
  until,
} from "../control-plane/driver.ts";
import { addUsers, databaseOf, listBudgets, PRICE, priced, reserve, setBudget, setClock } from "./rig.ts";

const granted = (output_tokens: number) => ({ status: "granted", output_tokens });
const tokens = (count: number) => ({ tokens: count, cost_micros: 2 * count });

onEachDatabase((start) => {
  it("prices each message as its model was priced then, whatever the runner says", async () => {
    const before = await start(priced());
    const first = await startJob(before);
    await first.append({ ...said(2, 100), cost_micros: 1 } as any, finished());
    await before.stop();
    const plane = await start(priced({ ...PRICE, input: 3 }));
    await prompt(plane, first.session);
    await (await claim(plane)).append(said(99, 100), finished());
    expect((await logOf(plane, first.session)).flatMap((event) => event.cost_micros ?? [])).toEqual([200, 300]);
    expect((await read(plane, first.session)).cost_micros).toBe(500);

    await prompt(plane, first.session, { settings: { model: "openai/unpriced" } });
    await (await claim(plane)).append(said(99, 100));
    expect((await read(plane, first.session)).cost_micros).toBeNull();
  });

  it("tells a running job of a new budget, which counts what was spent before it", async () => {
    const plane = await start(priced());
    await (await startJob(plane)).append(said(2, 3000), finished());
    const run = await startJob(plane);
    const { session, client, job } = run;
    expect(job.budgeted).toBe(false);
    await run.append(said(2, 4000));
    await setBudget(plane, { tokens: 10_000 });
    const stream = client.follow("GET /v1/jobs/{session}/stream", { session, query: { after: job.last_seq } });
    await until(stream, "budget_changed");
    await stream.return(undefined);

    expect(await reserve(run, 1, 1000, 5000)).toEqual(granted(2000));
    expect(await reserve(run, 1, 1000, 5000)).toEqual(granted(2000));
    await run.append(said(2, 2500));
    await expect(reserve(run, 2, 1000, 5000)).rejects.toMatchObject({
      kind: "over_budget",
      message: expect.stringMatching(/total budget of user admin: 9500 tokens of 10000 tokens spent.*budgets set/),
    });
    await plane.admin.call("DELETE /v1/budgets", { query: { scope: "user", name: "admin", period: "total" } });
    expect(await reserve(run, 3, 1000, 5000)).toEqual({ status: "unlimited" });
    const audit = (await databaseOf(plane)).selectFrom("audit").select("action").where("target", "=", "user:admin");
    expect(await audit.orderBy("id").execute()).toEqual([{ action: "budget.set" }, { action: "budget.remove" }]);
  });

  it("waits for another session's reservation, and goes on when it is settled on any replica", async () => {
    const [a, b] = [await start(priced()), await start(priced())];
    await setBudget(a, { scope: "project", name: "default", cost_micros: 30_000 });
    const [first, second] = [await startJob(a), await startJob(a.databaseUrl ? b : a)];
    expect(second.job.budgeted).toBe(true);
    await reserve(first, 1, 1000, 2000);
    const waiting = reserve(second, 1, 1000, 2000);
    expect((await listBudgets(a)).budgets[0].use?.reserved).toEqual({ tokens: 3000, cost_micros: 22_000 });
    await first.append(said(2, 1000));
    expect(await waiting).toEqual(granted(2000));
  });

  it("spends in full a reservation whose call may be billed or whose lease ends, and returns one that was turned away", async () => {
    const plane = await start(priced());
    await setBudget(plane, { tokens: 100_000 });
    const run = await startJob(plane);
    const { session, client } = run;
    const unreserve = (attempt: number, may_be_billed: boolean) =>
      client.call("POST /v1/jobs/{session}/unreserve", { session, body: { attempt, may_be_billed } });
    await reserve(run, 1, 1000, 1000);
    await unreserve(1, false);
    await reserve(run, 2, 200, 100);
    await unreserve(1, false);
    await unreserve(2, true);
    await unreserve(2, true);
    await reserve(run, 3, 20, 10);
    await run.release();
    await expect(reserve(run, 4, 1, 1)).rejects.toMatchObject(refused("lease_lost"));
    const next = await claim(plane);
    await reserve(next, 1, 2, 1);
    await next.append(finished("cancelled"));
    expect((await listBudgets(plane)).budgets[0].use).toEqual({
      spent: { tokens: 333, cost_micros: 222 * 2 + 111 * 10 },
      reserved: tokens(0),
    });
  });

  it("starts each day and month afresh, within one run too", async () => {
    setClock("2030-01-31T23:59:00Z");
    const plane = await start({ ...priced(), leaseMs: 600_000 });
    await setBudget(plane, { period: "day", tokens: 1000 });
    const run = await startJob(plane);
    await run.append(said(2, 900));
    await expect(reserve(run, 1, 100, 300)).rejects.toThrow(/daily budget.*wait for the next day/);
    setClock("2030-02-01T00:00:01Z");
    expect(await reserve(run, 2, 100, 300)).toEqual(granted(300));
    await run.append(said(2, 50));
    const spent = { day: tokens(50), month: tokens(50), total: tokens(950) };
    expect((await listBudgets(plane)).spent).toEqual(spent);
    await run.append(finished());
    expect((await listBudgets(plane)).spent).toEqual(spent);
    setClock("2030-02-28T12:00Z");
    expect((await listBudgets(plane)).spent).toEqual({ ...spent, day: tokens(0) });
  });

  it("keeps a session's own cap across prompts, until one raises it", async () => {
    const plane = await start(priced());
    const run = await startJob(plane, { settings: { cap: { tokens: 1000 } } });
    await run.append(said(2, 900), finished());
    await prompt(plane, run.session);
    const next = await claim(plane);
    await expect(reserve(next, 1, 100, 300)).rejects.toThrow(/own cap.*higher --max-tokens/);
    await prompt(plane, run.session, { settings: { cap: { tokens: 2000 } } });
    expect(await reserve(next, 2, 100, 300)).toEqual(granted(300));
  });

  it("refuses a model with no price under a money cap, at submission or at its next call", async () => {
    const plane = await start();
    await expect(submit(plane, { settings: { cap: { cost_micros: 5 } } })).rejects.toThrow(/scripted has no price/);
    const run = await startJob(plane);
    await setBudget(plane, { scope: "session", name: "*", cost_micros: 1_000_000 });
    await expect(reserve(run, 1, 1, 1)).rejects.toThrow(/has no price/);
    await expect(submit(plane)).rejects.toMatchObject(refused("over_budget"));
  });

  it("gives each user their own share of a budget for each, and shows them only what bears on them", async () => {
    const plane = await start(priced());
    const [one, two] = await addUsers(plane, ["one", "two"]);
    await setBudget(plane, { name: "*", tokens: 1000 });
    await setBudget(plane, { name: "two", tokens: 5000 });
    const [first, second] = [await startJob(one), await startJob(two)];
    await setBudget(plane, { scope: "session", name: second.session, tokens: 9000 });
    await first.append(said(2, 100));
    expect(await reserve(first, 1, 100, 9000)).toEqual(granted(800));
    expect(await reserve(second, 1, 100, 9000)).toEqual(granted(4900));
    expect((await listBudgets(one)).budgets).toMatchObject([{ name: "*", use: { spent: tokens(100) } }]);
    expect((await listBudgets(two)).budgets.map(({ name }) => name)).toEqual([second.session, "two"]);
    await expect(setBudget(one, { name: "one", tokens: 9999 })).rejects.toMatchObject(refused("forbidden"));
    await expect(setBudget(plane, { name: "three", tokens: 1 })).rejects.toThrow(/no user three/);
    await expect(setBudget(plane, {})).rejects.toThrow(/needs a limit/);
  });
});
