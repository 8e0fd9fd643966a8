import { createPrivateKey, createPublicKey, generateKeyPairSync, type KeyObject, randomUUID } from "node:crypto";
import { jwtVerify, SignJWT } from "jose";
import { DrydockError } from "../../protocol/errors.ts";
import { JOB_TOKEN_AUDIENCE, JobClaims } from "../../protocol/jobs.ts";
import { Recent } from "../recent.ts";
import type { Sql } from "../store/database.ts";

const alg = "EdDSA";
/** It is the epoch that ends a token's use when a lease moves. */
const LIFETIME_SECONDS = 15 * 60;
const CACHED_TOKENS = 20_000;

const refusal = (why: string) => new DrydockError("unauthenticated", `The job token is ${why}. Claim the job again.`);

/** Signs with the newest key in the database, and accepts any key there, so replicas need not agree on one. */
export class JobTokens {
  private readonly publicKeys = new Map<string, KeyObject>();
  private readonly verified = new Recent<{ claims: JobClaims; exp: number }>(CACHED_TOKENS);

  private constructor(
    private readonly sql: Sql,
    private readonly signer: { kid: string; key: KeyObject },
  ) {}

  static async open(sql: Sql): Promise<JobTokens> {
    let row = await sql.selectFrom("signing_keys").selectAll().orderBy("created_at", "desc").executeTakeFirst();
    if (!row) {
      const { privateKey } = generateKeyPairSync("ed25519", {
        publicKeyEncoding: { type: "spki", format: "pem" },
        privateKeyEncoding: { type: "pkcs8", format: "pem" },
      });
      row = { kid: randomUUID(), private_key: privateKey, created_at: Date.now() };
      await sql.insertInto("signing_keys").values(row).execute();
    }
    return new JobTokens(sql, { kid: row.kid, key: createPrivateKey(row.private_key) });
  }

  async sign(claims: JobClaims): Promise<string> {
    const exp = Math.floor(Date.now() / 1000) + LIFETIME_SECONDS;
    const token = await new SignJWT({ ...claims, aud: JOB_TOKEN_AUDIENCE, exp })
      .setProtectedHeader({ alg, kid: this.signer.kid })
      .sign(this.signer.key);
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
    const keys = [...(await this.loadPublicKeys())];
    return { keys: keys.map(([kid, key]) => ({ ...key.export({ format: "jwk" }), kid, alg, use: "sig" })) };
  }

  private async check(token: string) {
    const keyOf = async ({ kid = "" }) => {
      const key = this.publicKeys.get(kid) ?? (await this.loadPublicKeys()).get(kid);
      if (!key) throw refusal("signed with an unknown key");
      return key;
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

  private async loadPublicKeys(): Promise<Map<string, KeyObject>> {
    for (const { kid, private_key } of await this.sql.selectFrom("signing_keys").selectAll().execute()) {
      if (!this.publicKeys.has(kid)) this.publicKeys.set(kid, createPublicKey(private_key));
    }
    return this.publicKeys;
  }
}
