import { DrydockError } from "../../protocol/errors.ts";
import type { JobClaims } from "../../protocol/jobs.ts";
import type { Plane } from "../plane.ts";
import { WEIGHTLESS } from "../sessions/group-commit.ts";
import { requireLease } from "../sessions/record.ts";

/** Renews a lease and its token. If `runner` is given, the lease must be that runner's. */
export async function renewLease({ groups, tokens, leaseMs }: Plane, claims: JobClaims, runner?: string) {
  const pinned = await groups.change(claims.sub, WEIGHTLESS, ({ session }) => {
    requireLease(session, claims.epoch);
    if (runner && session.runner !== runner) {
      throw new DrydockError("forbidden", "Another runner claimed this job. Only that one can renew its token.");
    }
    session.renewals++;
    return session.state.summary.image_digest;
  });
  return { token: await tokens.sign({ ...claims, image: pinned ?? claims.image }), lease_ms: leaseMs };
}
