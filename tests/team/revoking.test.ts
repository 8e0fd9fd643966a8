import { readdirSync, readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { join } from "node:path";
import { decodeProtectedHeader } from "jose";
import { expect, it, onTestFinished, vi } from "vitest";
import { RateLimits } from "../../protocol/sign-in.ts";
import { onEachDatabase, startPlane } from "../control-plane/databases.ts";
import { claim, logOf, notice, openStream, prompt, read, refused, startJob, submit } from "../control-plane/driver.ts";
import type { TestPlane } from "../support/control-plane.ts";
import { addProjects, addUser, type Holder, newSession, tokenFor } from "./team.ts";

const follow = (plane: TestPlane, session: string, { token }: Holder) =>
  openStream(plane, `/v1/sessions/${session}/stream`, token);
const closed = (stream: IncomingMessage) => new Promise((resolve) => stream.resume().once("close", resolve));
const whoami = (plane: TestPlane, token: string) => plane.as(token).call("GET /v1/whoami", {});

function setClock(now: number) {
  vi.useFakeTimers({ toFake: ["Date"], now });
  onTestFinished(() => void vi.useRealTimers());
}

onEachDatabase((start) => {
  /** SQLite serves one process, so there both are the same. */
  async function replicas() {
    const plane = await start();
    const other = readdirSync(plane.home).includes("drydock.db") ? plane : await start();
    await addProjects(plane, "web");
    const [owner, member] = [
      await addUser(plane, "owner", { web: "member" }),
      await addUser(plane, "member", { web: "member" }),
    ];
    return { plane, other, owner, member };
  }

  type Scene = Awaited<ReturnType<typeof replicas>> & { session: string };
  it.each<[string, number, (scene: Scene) => Promise<unknown>]>([
    [
      "their token is revoked",
      401,
      ({ plane, member }) => plane.admin.call("DELETE /v1/tokens/{token}", { token: member.id }),
    ],
    [
      "they are disabled",
      401,
      ({ plane }) => plane.admin.call("PATCH /v1/users/{user}", { user: "member", body: { disabled: true } }),
    ],
    [
      "they leave the project",
      404,
      ({ plane }) =>
        plane.admin.call("DELETE /v1/projects/{project}/members/{user}", { project: "web", user: "member" }),
    ],
    [
      "the session is made private",
      404,
      ({ owner, session }) =>
        owner.client.call("PUT /v1/sessions/{session}/sharing", { session, body: { shared: false } }),
    ],
  ])("ends a member's stream on every replica, and no one else's, when %s", async (_when, status, change) => {
    const scene = await replicas();
    const { other, owner, member } = scene;
    const { session, append } = await startJob(owner.plane, {}, { shared: true });
    const [lost, kept] = [await follow(other, session, member), await follow(other, session, owner)];
    expect(lost.statusCode).toBe(200);
    await Promise.all([closed(lost), change({ ...scene, session })]);
    expect((await follow(other, session, member)).resume().statusCode).toBe(status);

    await append(notice("afterwards"));
    let heard = "";
    for await (const chunk of kept) {
      heard += chunk;
      if (heard.includes("afterwards")) break;
    }
    expect(heard).toContain("afterwards");
  });

  it("cancels a disabled user's runs, and revives no token when they are enabled", async () => {
    const { plane, owner, member } = await replicas();
    const [running, untouched] = [await startJob(member.plane), await startJob(owner.plane)];
    const [queued, steered] = [await submit(member.plane), await submit(owner.plane, {}, { shared: true })];
    await prompt(member.plane, steered);
    await plane.admin.call("PATCH /v1/users/{user}", { user: "member", body: { disabled: true } });

    expect((await logOf(plane, running.session)).at(-1)).toMatchObject({ type: "cancel_requested", author: "admin" });
    expect((await logOf(plane, untouched.session)).at(-1).type).toBe("run_started");
    for (const session of [queued, steered]) expect((await read(plane, session)).status).toBe("cancelled");
    await expect(tokenFor(plane, { user: "member" })).rejects.toThrow(/disabled/);
    await plane.admin.call("PATCH /v1/users/{user}", { user: "member", body: { disabled: false } });
    await expect(whoami(plane, member.token)).rejects.toMatchObject(refused("unauthenticated"));
  });

  it("takes its jobs and its waiting claim from a runner whose token is revoked", async () => {
    const { plane, other } = await replicas();
    const runner = await tokenFor(other, { kind: "runner" });
    const held = await startJob(runner.plane);
    await addProjects(plane, "idle");
    const idle = await tokenFor(other, { kind: "runner", projects: ["idle"] });
    const waiting = claim({ ...other, runner: idle.client.with({ patienceMs: 10_000 }) }).catch((error) => error);
    await expect.poll(async () => (await plane.admin.call("GET /v1/runners", {})).runners).toHaveLength(2);
    for (const { id } of [runner, idle]) await plane.admin.call("DELETE /v1/tokens/{token}", { token: id });

    expect(await waiting).toMatchObject(refused("unauthenticated"));
    await expect(held.heartbeat()).rejects.toMatchObject(refused("lease_lost"));
    expect((await claim(plane)).job).toMatchObject({ session_id: held.session, epoch: 2 });
  });

  it("ends what was made with a revoked token, through a token that has gone, unless asked to keep it", async () => {
    const plane = await start();
    const holder = await addUser(plane, "owner", { default: "member" });
    async function chain() {
      const first = await tokenFor(plane, { user: "owner" });
      const middle = await tokenFor(first.plane, {});
      const last = await tokenFor(middle.plane, {});
      const body = { timing: { kind: "interval", seconds: 86_400 }, session: newSession() } as const;
      const schedule = await last.client.call("POST /v1/schedules", { body });
      const webhook = await first.client.call("POST /v1/webhooks", { body: { url: "https://hooks.example/a" } });
      await middle.client.call("POST /v1/logout", {});
      await whoami(plane, last.token);
      return { first, last, made: { tokens: [last.id], schedules: [schedule.id], webhooks: [webhook.id] } };
    }
    const [leaked, retired] = [await chain(), await chain()];
    const revoke = (token: string, query = {}) => holder.client.call("DELETE /v1/tokens/{token}", { token, query });
    expect(await revoke(leaked.first.id)).toEqual(leaked.made);
    await revoke(retired.first.id, { made: "keep" });

    await expect(whoami(plane, leaked.last.token)).rejects.toMatchObject(refused("unauthenticated"));
    const { schedules } = await retired.last.client.call("GET /v1/schedules", {});
    expect(schedules.filter(({ paused }) => paused).map(({ id }) => id)).toEqual(leaked.made.schedules);
    const { webhooks } = await retired.last.client.call("GET /v1/webhooks", {});
    expect(webhooks.map(({ id }) => id)).toEqual(retired.made.webhooks);
  });

  it("rotates signing keys under a running job, and retires the old one", async () => {
    const { plane, other } = await replicas();
    const { job, session } = await startJob(plane);
    const renew = async (replica: TestPlane, token: string) =>
      (await replica.as(token).call("POST /v1/jobs/{session}/heartbeat", { session })).token;
    const published = async () => (await other.admin.call("GET /.well-known/jwks.json", {})).keys.map(({ kid }) => kid);
    const { kid, retires_at } = await plane.admin.call("POST /v1/keys/rotate", {});

    const old = decodeProtectedHeader(job.token).kid;
    await expect.poll(async () => decodeProtectedHeader(await renew(other, job.token)).kid).not.toBe(old);
    await renew(other, await renew(plane, job.token));
    await renew(plane, await renew(other, job.token));
    expect(await published()).toEqual(expect.arrayContaining([kid, old]));
    setClock(retires_at);
    expect(await published()).not.toContain(old);
    const [{ id: runner }] = (await plane.admin.call("GET /v1/runners", {})).runners;
    const replace = plane.runner.call("POST /v1/runners/{runner}/renew", { runner, body: { token: job.token } });
    await expect(replace).rejects.toThrow(/retired key/);
  });
});

it("stores no token's value, and ends a token and its stream when it expires", async () => {
  const plane = await startPlane();
  const session = await submit(plane);
  const brief = await tokenFor(plane, { seconds: 2 });
  const stream = await follow(plane, session, brief);
  expect(stream.statusCode).toBe(200);
  for (const file of readdirSync(plane.home).filter((name) => name.startsWith("drydock.db"))) {
    expect(readFileSync(join(plane.home, file)).includes(brief.token)).toBe(false);
  }
  expect(JSON.stringify(await plane.admin.call("GET /v1/tokens", {}))).not.toContain(brief.token);
  await closed(stream);
  await expect.poll(() => whoami(plane, brief.token).catch((error) => error.message)).toMatch(/expired/);
});

it("lets a user make no token that is wider, or lasts longer, than their own", async () => {
  const plane = await startPlane();
  await addProjects(plane, "web");
  const user = await addUser(plane, "user", { default: "member" });
  expect((await tokenFor(user.plane, { seconds: 365 * 86_400 })).expires_at).toBe(user.expires_at);
  await expect(tokenFor(user.plane, { user: "admin" })).rejects.toMatchObject(refused("forbidden"));
  await expect(tokenFor(user.plane, { kind: "runner" })).rejects.toMatchObject(refused("forbidden"));
  await expect(tokenFor(user.plane, { projects: ["web"] })).rejects.toMatchObject(refused("not_found"));
});

it("limits each user's requests but no job's, and the client waits as long as it is told", async () => {
  const plane = await startPlane({ rateLimits: RateLimits.parse({ requests_per_minute: 60 }) });
  const user = await addUser(plane, "user", { default: "member" });
  const { append } = await startJob(user.plane);
  let reply: Response;
  do {
    reply = await fetch(`${plane.url}/v1/whoami`, { headers: { authorization: `Bearer ${user.token}` } });
    await reply.text();
  } while (reply.ok);
  expect([reply.status, reply.headers.get("retry-after")]).toEqual([429, "1"]);

  // Its own back-off starts at 25 ms, and would try several times.
  const onRetry = vi.fn();
  const patient = user.client.with({ patienceMs: 30_000, onRetry });
  while (onRetry.mock.calls.length === 0) await patient.call("GET /v1/whoami", {});
  expect(onRetry).toHaveBeenCalledOnce();
  await plane.admin.call("GET /v1/whoami", {});
  for (let step = 0; step < 70; step++) await append(notice("a step"));
});

it("answers guesses alike once an address has failed too often, but serves tokens that worked from it", async () => {
  const plane = await startPlane({ rateLimits: RateLimits.parse({ failed_sign_ins_per_minute: 3 }) });
  const unused = await addUser(plane, "user");
  const { heartbeat } = await startJob(plane);
  setClock(Date.now());
  const kinds = [];
  for (const token of ["a", "b", "c", "d", unused.token])
    kinds.push(await whoami(plane, token).catch(({ kind }) => kind));
  expect(kinds).toEqual(["unauthenticated", "unauthenticated", "unauthenticated", "rate_limited", "rate_limited"]);
  const signIn = plane.admin.call("POST /auth/oidc", { body: { id_token: "x", label: "test" } });
  await expect(signIn).rejects.toMatchObject({ kind: "rate_limited", retryAfterSeconds: 20 });
  await plane.admin.call("GET /v1/whoami", {});
  await heartbeat();
  vi.setSystemTime(Date.now() + 20_000);
  expect((await whoami(plane, unused.token)).name).toBe("user");
});
