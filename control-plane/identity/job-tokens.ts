import { jwtVerify, SignJWT } from "jose";
import { DrydockError } from "../../protocol/errors.ts";
import { JOB_TOKEN_AUDIENCE, JobClaims } from "../../protocol/jobs.ts";
import { Recent } from "../recent.ts";
import type { SigningKeyStore } from "../secrets/signing-key-store.ts";
import type { Database } from "../store/database.ts";
import { SigningKeys } from "./signing-keys.ts";

const alg = "EdDSA";
/** It is the epoch that ends a token's use when a lease moves. */
const LIFETIME_SECONDS = 15 * 60;
/** An old key outlasts all that it signed, even on a replica that is slow to hear of the new one. */
const KEY_GRACE_SECONDS = LIFETIME_SECONDS + 5 * 60;
const CACHED_TOKENS = 20_000;

const refusal = (why: string) => new DrydockError("unauthenticated", `The job token is ${why}. Claim the job again.`);

export class JobTokens {
  private readonly verified = new Recent<{ claims: JobClaims; exp: number }>(CACHED_TOKENS);

  private constructor(readonly keys: SigningKeys) {}

  static async open(database: Database, store: SigningKeyStore): Promise<JobTokens> {
    const keys = new SigningKeys(database, store, KEY_GRACE_SECONDS * 1000);
    await keys.signer();
    return new JobTokens(keys);
  }

  async sign(claims: JobClaims): Promise<string> {
    const { kid, privateKey } = await this.keys.signer();
    const exp = Math.floor(Date.now() / 1000) + LIFETIME_SECONDS;
    const token = await new SignJWT({ ...claims, aud: JOB_TOKEN_AUDIENCE, exp })
      .setProtectedHeader({ alg, kid })
      .sign(privateKey);
    this.verified.set(token, { claims, exp });
    return token;
  }

  async verify(token: string): Promise<JobClaims> {
    const { claims, exp } = this.verified.get(token) ?? this.verified.set(token, await this.check(token));
    if (exp * 1000 <= Date.now()) throw refusal("expired");
    return claims;
  }

  /** Of a token that was signed here, even if it has expired. */
  async claimsOf(token: string): Promise<JobClaims> {
    return (await this.check(token)).claims;
  }

  async jwks() {
    const keys = await this.keys.reread();
    return {
      keys: keys.map(({ kid, publicKey }) => ({ ...publicKey.export({ format: "jwk" }), kid, alg, use: "sig" })),
    };
  }

  private async check(token: string) {
    const keyOf = async ({ kid = "" }) => {
      const key = await this.keys.verifier(kid);
      if (!key) throw refusal("signed with an unknown or retired key");
      return key.publicKey;
    };
    try {
      // Expiry is left to `verify`.
      const options = { algorithms: [alg], audience: JOB_TOKEN_AUDIENCE, currentDate: new Date(0) };
      const { payload } = await jwtVerify(token, keyOf, options);
      return { claims: JobClaims.parse(payload), exp: payload.exp ?? 0 };
    } catch (error) {
      if (error instanceof DrydockError) throw error;
      throw refusal("not valid");
    }
  }
}
