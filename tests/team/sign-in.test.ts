import { generateKeyPair } from "jose";
import { afterAll, expect, it } from "vitest";
import { OidcSettings } from "../../protocol/sign-in.ts";
import { onEachDatabase, startPlane } from "../control-plane/databases.ts";
import { refused } from "../control-plane/driver.ts";
import type { TestPlane } from "../support/control-plane.ts";
import { freePort } from "../support/server-process.ts";
import { CLIENT_ID, startProvider } from "./provider.ts";
import { addUser, auditOf } from "./team.ts";

const provider = await startProvider();
afterAll(provider.close);

const settings = (join: object, issuer = provider.issuer) => ({
  oidc: OidcSettings.parse({ issuer, client_id: CLIENT_ID, join }),
});
const exchange = (plane: TestPlane, id_token: string) =>
  plane.as(undefined).call("POST /auth/oidc", { body: { id_token, label: "test" } });
const signIn = async (plane: TestPlane, claims: object) => exchange(plane, await provider.idToken(claims));
const verified = (sub: string, email: string) => ({ sub, email, email_verified: true });

onEachDatabase((start) => {
  it("exchanges an ID token once, however its signature is spelt", async () => {
    const plane = await start(settings({ anyone: true }));
    const idToken = await provider.idToken({ sub: "1" });
    const outcomes = await Promise.allSettled([exchange(plane, idToken), exchange(plane, idToken)]);
    expect(outcomes.map(({ status }) => status).sort()).toEqual(["fulfilled", "rejected"]);
    await expect(exchange(plane, `${idToken}==`)).rejects.toMatchObject(refused("unauthenticated"));
  });

  it("knows a user by subject, whatever becomes of their address", async () => {
    const plane = await start(
      settings({ email_domains: ["Example.com"], projects: { default: "viewer", gone: "admin" } }),
    );
    const first = await signIn(plane, verified("1", "One@example.com"));
    expect(await plane.as(first.token).call("GET /v1/whoami", {})).toMatchObject({
      name: "one@example.com",
      admin: false,
      roles: { default: "viewer" },
    });
    expect((await signIn(plane, verified("1", "renamed@example.com"))).user).toBe("one@example.com");
    expect((await signIn(plane, verified("2", "one@example.com"))).user).toMatch(/^one-[0-9a-f]{8}$/);

    await plane.admin.call("PATCH /v1/users/{user}", { user: first.user, body: { disabled: true } });
    await expect(signIn(plane, verified("1", "new@example.com"))).rejects.toThrow(/is disabled/);
    const logins = await auditOf(plane, { action: "login", target: first.user });
    expect(logins.map(({ action }) => action)).toEqual(["login.accept", "login.accept", "login.refuse"]);
  });
});

it("lets in only the invited and those whom the rule names, by verified addresses alone", async () => {
  const plane = await startPlane(settings({ email_domains: ["example.com"], groups: ["builders"] }));
  await addUser(plane, "kept@example.org");
  for (const claims of [
    { sub: "1", email: "one@example.com" },
    { sub: "1", email: "kept@example.org", email_verified: "false" },
    { sub: "1", preferred_username: "kept@example.org", groups: ["builders-2"] },
    verified("1", "one@notexample.com"),
    verified("1", "one@example.org@example.com"),
    verified("1", "\u212aept@example.org"),
  ]) {
    await expect(signIn(plane, claims), JSON.stringify(claims)).rejects.toMatchObject(refused("forbidden"));
  }
  expect((await signIn(plane, verified("1", "kept@example.org"))).user).toBe("kept@example.org");
  await expect(signIn(plane, verified("2", "kept@example.org"))).rejects.toMatchObject(refused("forbidden"));
  const byGroup = await signIn(plane, { sub: "3", preferred_username: "admin", groups: ["builders"] });
  expect(byGroup.user).toMatch(/^admin-[0-9a-f]{8}$/);
});

it("refuses an ID token that is forged, stale, or meant for somebody else", async () => {
  const plane = await startPlane(settings({ anyone: true }));
  const hourAgo = Math.floor(Date.now() / 1000) - 3600;
  const [, payload] = (await provider.idToken({ sub: "1" })).split(".");
  const withAlg = (alg: string) => `${Buffer.from(JSON.stringify({ alg })).toString("base64url")}.${payload}.`;
  for (const idToken of [
    withAlg("none"),
    `${withAlg("HS256")}AAAA`,
    await provider.idToken({ sub: "1" }, (await generateKeyPair("RS256")).privateKey),
    await provider.idToken({ sub: "1", iss: "https://example.com" }),
    await provider.idToken({ sub: "1", aud: "another" }),
    await provider.idToken({ sub: "1", aud: [CLIENT_ID, "another"], azp: "another" }),
    await provider.idToken({ sub: "1", exp: hourAgo }),
    await provider.idToken({ sub: "1", iat: hourAgo }),
    await provider.idToken({}),
  ]) {
    await expect(exchange(plane, idToken)).rejects.toMatchObject(refused("unauthenticated"));
  }
});

it("starts while its provider is down, and takes no provider without TLS beyond loopback", async () => {
  const plane = await startPlane(settings({}, `http://127.0.0.1:${await freePort()}`));
  await expect(signIn(plane, { sub: "1" })).rejects.toMatchObject(refused("unavailable"));
  expect(() => settings({}, "http://login.example.com")).toThrow(/https/);
});
