import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { exportJWK, generateKeyPair, SignJWT } from "jose";
import Provider from "oidc-provider";

export const CLIENT_ID = "drydock";

/** A real OIDC provider on loopback. `accounts` holds each subject's claims. */
export async function startProvider(accounts: Record<string, object> = {}, client: object = {}) {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const issuer = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const { privateKey } = await generateKeyPair("RS256", { extractable: true });
  const provider = new Provider(issuer, {
    clients: [
      {
        client_id: CLIENT_ID,
        grant_types: ["urn:ietf:params:oauth:grant-type:device_code"],
        response_types: [],
        redirect_uris: [],
        token_endpoint_auth_method: "none",
        ...client,
      },
    ],
    jwks: { keys: [{ ...(await exportJWK(privateKey)), kid: "one" }] },
    cookies: { keys: ["a key for tests"] },
    features: { deviceFlow: { enabled: true } },
    claims: { email: ["email", "email_verified"], profile: ["preferred_username", "groups"] },
    findAccount: (_context: unknown, sub: string) => ({ accountId: sub, claims: () => ({ sub, ...accounts[sub] }) }),
  });
  // Without this, a client polls every five seconds.
  provider.use(async (context: any, next: () => Promise<void>) => {
    await next();
    if (context.path === "/device/auth" && context.status === 200) context.body.interval = 0.1;
  });
  server.on("request", provider.callback());

  return {
    issuer,
    /** An ID token under the provider's key, with claims that it would not issue by itself. */
    idToken: (claims: object, key = privateKey) => {
      const iat = Math.floor(Date.now() / 1000);
      return new SignJWT({ iss: issuer, aud: CLIENT_ID, iat, exp: iat + 3600, jti: crypto.randomUUID(), ...claims })
        .setProtectedHeader({ alg: "RS256", kid: "one" })
        .sign(key);
    },
    close() {
      server.closeAllConnections();
      server.close();
    },
  };
}

/** Goes through the provider's pages as a browser would: it follows redirects, keeps cookies and submits each form. */
export async function browse(start: string, typed: Record<string, string>): Promise<void> {
  const cookies = new Map<string, string>();
  let next: { url: string; body?: URLSearchParams } = { url: start };
  for (let pages = 0; pages < 20; pages++) {
    const reply = await fetch(next.url, {
      method: next.body ? "POST" : "GET",
      body: next.body,
      redirect: "manual",
      headers: { cookie: [...cookies.values()].join("; ") },
    });
    for (const cookie of reply.headers.getSetCookie()) cookies.set(cookie.split("=")[0], cookie.split(";")[0]);
    const page = await reply.text();
    const location = reply.headers.get("location");
    const action = /<form[^>]* action="([^"]+)"/.exec(page)?.[1];
    if (location) next = { url: new URL(location, start).href };
    else if (!action || next.body?.has("abort")) return;
    else {
      const hidden = [...page.matchAll(/<input type="hidden" name="(\w+)" value="([^"]*)"/g)].map((found) =>
        found.slice(1),
      );
      next = {
        url: new URL(action, start).href,
        body: new URLSearchParams({ ...Object.fromEntries(hidden), ...typed }),
      };
    }
  }
  throw new Error("The provider's pages did not come to an end.");
}
