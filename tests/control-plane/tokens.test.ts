import { createHmac } from "node:crypto";
import { createLocalJWKSet, decodeJwt, decodeProtectedHeader, jwtVerify } from "jose";
import { expect, it, onTestFinished, vi } from "vitest";
import { JOB_TOKEN_AUDIENCE } from "../../protocol/jobs.ts";
import type { TestPlane } from "../support/control-plane.ts";
import { startPlane } from "./databases.ts";
import { claim, refused, startJob } from "./driver.ts";

const use = (plane: TestPlane, token: string, session: string) =>
  plane.as(token).call("POST /v1/jobs/{session}/heartbeat", { session });
const encode = (part: object) => Buffer.from(JSON.stringify(part)).toString("base64url");

it("signs job tokens that the published keys verify, naming the pinned image once there is one", async () => {
  const plane = await startPlane();
  const { job, session, append, heartbeat } = await startJob(plane, {}, { image: "app:1" });
  const jwks = await plane.as(undefined).call("GET /.well-known/jwks.json", {});
  expect(Object.keys(jwks.keys[0]!).sort()).toEqual(["alg", "crv", "kid", "kty", "use", "x"]);
  const { payload } = await jwtVerify(job.token, createLocalJWKSet(jwks), { audience: JOB_TOKEN_AUDIENCE });
  expect(payload).toMatchObject({ sub: session, epoch: 1, image: "app:1", secrets: [] });
  await append({ type: "image_pinned", image: "app:1", digest: "sha256:abc" });
  expect(decodeJwt((await heartbeat()).token)).toMatchObject({ image: "sha256:abc", policy: payload.policy });
});

it("refuses a job token for another session", async () => {
  const plane = await startPlane();
  const [mine, theirs] = [await startJob(plane), await startJob(plane)];
  await expect(use(plane, mine.job.token, theirs.session)).rejects.toMatchObject(refused("forbidden"));
});

it("refuses a job token after its epoch has moved", async () => {
  const plane = await startPlane();
  const { job, session, release } = await startJob(plane);
  await release();
  await use(plane, (await claim(plane)).job.token, session);
  await expect(use(plane, job.token, session)).rejects.toMatchObject(refused("lease_lost"));
});

it("refuses a job token after expiry, whether or not it was seen before", async () => {
  const plane = await startPlane();
  const { job, session } = await startJob(plane);
  await use(plane, job.token, session);
  vi.useFakeTimers({ toFake: ["Date"], now: decodeJwt(job.token).exp! * 1000 });
  onTestFinished(() => void vi.useRealTimers());
  await expect(use(plane, job.token, session)).rejects.toThrow(/expired/);
  await plane.close();
  await expect(use(await startPlane({ home: plane.home }), job.token, session)).rejects.toThrow(/expired/);
});

it("replaces an expired token only for the runner that still holds its lease", async () => {
  const plane = await startPlane();
  const { job, session } = await startJob(plane);
  const [{ id: holder }] = (await plane.admin.call("GET /v1/runners", {})).runners;
  const other = await plane.runner.call("POST /v1/runners", { body: { name: "other", slots: 1 } });
  vi.useFakeTimers({ toFake: ["Date"], now: decodeJwt(job.token).exp! * 1000 });
  onTestFinished(() => void vi.useRealTimers());
  const renew = (runner: string, token = job.token) =>
    plane.runner.call("POST /v1/runners/{runner}/renew", { runner, body: { token } });

  await expect(renew(other.id)).rejects.toMatchObject(refused("forbidden"));
  await expect(renew(holder, "a.b.c")).rejects.toMatchObject(refused("unauthenticated"));
  await plane.as((await renew(holder)).token).call("POST /v1/jobs/{session}/release", { session });
  await expect(renew(holder)).rejects.toMatchObject(refused("lease_lost"));
});

it("refuses a job token with a changed alg or claim, or from another installation", async () => {
  const plane = await startPlane();
  const { job, session } = await startJob(plane);
  const [header, payload, signature] = job.token.split(".");
  const withAlg = (alg: string) => `${encode({ ...decodeProtectedHeader(job.token), alg })}.${payload}`;
  const { keys } = await plane.admin.call("GET /.well-known/jwks.json", {});
  const hmac = createHmac("sha256", Buffer.from(String(keys[0]!.x), "base64url")).update(withAlg("HS256"));
  for (const token of [
    `${withAlg("none")}.`,
    `${withAlg("HS256")}.${hmac.digest("base64url")}`,
    `${withAlg("Ed25519")}.${signature}`,
    `${header}.${encode({ ...decodeJwt(job.token), epoch: 2 })}.${signature}`,
    (await startJob(await startPlane())).job.token,
  ]) {
    await expect(use(plane, token, session)).rejects.toMatchObject(refused("unauthenticated"));
  }
});
