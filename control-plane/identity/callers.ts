import { createHash, timingSafeEqual } from "node:crypto";
import { DrydockError } from "../../protocol/errors.ts";
import type { JobClaims } from "../../protocol/jobs.ts";
import type { JobTokens } from "./job-tokens.ts";

export type Caller =
  { kind: "anonymous" } | { kind: "user"; name: string } | { kind: "runner" } | { kind: "job"; claims: JobClaims };

export type Authenticate = (authorization: string | undefined) => Promise<Caller>;

const hash = (token: string) => createHash("sha256").update(token).digest();

export function authenticator(first: { adminToken: string; runnerToken: string }, jobTokens: JobTokens): Authenticate {
  const known: [Buffer, Caller][] = [
    [hash(first.adminToken), { kind: "user", name: "admin" }],
    [hash(first.runnerToken), { kind: "runner" }],
  ];
  return async (authorization) => {
    const token = /^Bearer +(\S+)$/i.exec(authorization ?? "")?.[1];
    if (!token) {
      throw new DrydockError(
        "unauthenticated",
        "This route needs a token. Set AGENT_TOKEN, or send `Authorization: Bearer TOKEN`.",
      );
    }
    const given = hash(token);
    const match = known.find(([expected]) => timingSafeEqual(expected, given));
    if (match) return match[1];
    if (token.split(".").length === 3) return { kind: "job", claims: await jobTokens.verify(token) };
    throw new DrydockError(
      "unauthenticated",
      "The server does not know this token. Check AGENT_TOKEN, or AGENT_RUNNER_TOKEN for a runner.",
    );
  };
}
