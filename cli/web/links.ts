import { randomBytes } from "node:crypto";
import type { Entrance } from "../../control-plane/console/doors.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { sha256Of } from "../../protocol/sha256.ts";

export const LINK_MINUTES = 10;

const newSecret = () => randomBytes(32).toString("base64url");

/** Each code opens the console once. The token that it gives is worth nothing outside this process. */
export class OneTimeLinks implements Entrance {
  readonly about = { local: true, oidc: false };
  // Secrets are looked up by their hashes, so the time that takes says nothing about them.
  private readonly expiries = new Map<string, number>();
  private readonly admitted = new Set<string>();

  newCode(): string {
    const code = newSecret();
    this.expiries.set(sha256Of(code), Date.now() + LINK_MINUTES * 60_000);
    return code;
  }

  async admit(code: string): Promise<string> {
    const expiry = this.expiries.get(sha256Of(code)) ?? 0;
    this.expiries.delete(sha256Of(code));
    if (expiry < Date.now()) {
      throw new DrydockError(
        "unauthenticated",
        "This link has been used, or has expired. Get another from `agent web`.",
      );
    }
    const token = newSecret();
    this.admitted.add(sha256Of(`Bearer ${token}`));
    return token;
  }

  require(authorization = ""): void {
    if (this.admitted.has(sha256Of(authorization))) return;
    throw new DrydockError("unauthenticated", "Open the one-time link that `agent web` printed.");
  }
}
