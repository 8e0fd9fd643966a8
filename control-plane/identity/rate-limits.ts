import { DrydockError, isKind } from "../../protocol/errors.ts";
import type { RateLimits } from "../../protocol/sign-in.ts";
import { Recent } from "../recent.ts";
import type { Caller } from "./callers.ts";

const REMEMBERED = 100_000;
const MINUTE_MS = 60_000;

/** A token bucket for each key, which holds a minute's worth. It is kept as the time at which it is full again. */
class Allowance {
  private readonly fullAt = new Recent<{ time: number }>(REMEMBERED);
  private readonly costMs: number;

  constructor(
    perMinute: number,
    private readonly what: string,
  ) {
    this.costMs = MINUTE_MS / perMinute;
  }

  check(key: string): void {
    const waitMs = (this.fullAt.get(key)?.time ?? 0) + this.costMs - MINUTE_MS - Date.now();
    if (waitMs <= 0) return;
    const retryAfterSeconds = Math.ceil(waitMs / 1000);
    const message = `There have been too many ${this.what}. Try again in ${retryAfterSeconds} s.`;
    throw new DrydockError("rate_limited", message, { retryAfterSeconds });
  }

  take(key: string): void {
    this.check(key);
    const full = this.fullAt.get(key) ?? this.fullAt.set(key, { time: 0 });
    full.time = Math.max(full.time, Date.now()) + this.costMs;
  }
}

/** Limits each user's requests and each address's failed sign-ins. Jobs are never limited. */
export class Throttle {
  private readonly requests: Allowance;
  private readonly failures: Allowance;
  /** A token that has worked from an address goes on working, whoever else fails from behind the same proxy. */
  private readonly familiar = new Recent<true>(REMEMBERED);

  constructor(limits: RateLimits) {
    this.requests = new Allowance(limits.requests_per_minute, "requests from this user");
    this.failures = new Allowance(limits.failed_sign_ins_per_minute, "failed sign-ins from this address");
  }

  /** Over the limit, a right guess gets the same answer as a wrong one. */
  async admit(address: string, authenticating: Promise<Caller>): Promise<Caller> {
    const caller = await this.counting(address, authenticating);
    if (caller.kind !== "user" && caller.kind !== "runner") return caller;
    const pair = `${address} ${caller.token.id}`;
    if (!this.familiar.get(pair)) {
      this.failures.check(address);
      this.familiar.set(pair, true);
    }
    if (caller.kind === "user") this.requests.take(caller.name);
    return caller;
  }

  signIn<Result>(address: string, attempt: () => Promise<Result>): Promise<Result> {
    this.failures.check(address);
    return this.counting(address, attempt());
  }

  private counting<Result>(address: string, attempt: Promise<Result>): Promise<Result> {
    return attempt.catch((error) => {
      if (isKind(error, "unauthenticated") || isKind(error, "forbidden")) this.failures.take(address);
      throw error;
    });
  }
}
