import { MiB } from "../../protocol/limits.ts";
import type { Spool } from "./spool.ts";

const LIMITS = { count: 32, bytes: 256 * MiB };

/** Stores checkpoints behind the agent's back, in order. After one failure nothing later is stored. */
export class Backlog {
  private readonly waiting: Promise<void>[] = [];
  private bytes = 0;
  private failure: { error: unknown } | undefined;

  /** Takes over the spool. */
  add(spool: Spool, store: () => Promise<void>) {
    this.bytes += spool.size;
    const stored = (this.waiting.at(-1) ?? Promise.resolve()).then(async () => {
      try {
        if (!this.failure) await store();
      } catch (error) {
        this.failure = { error };
      }
      await spool.discard();
      this.bytes -= spool.size;
      this.waiting.shift();
    });
    this.waiting.push(stored);
  }

  async room() {
    while (this.waiting.length >= LIMITS.count || this.bytes >= LIMITS.bytes) await this.waiting[0];
    if (this.failure) throw this.failure.error;
  }

  async empty() {
    await this.waiting.at(-1);
    if (this.failure) throw this.failure.error;
  }
}
