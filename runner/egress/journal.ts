import type { EventOf } from "../../protocol/events.ts";
import { formatTarget, type Target } from "./hosts.ts";
import { egressLimits } from "./limits.ts";

export type EgressEvent = EventOf<"egress">;

/** The policy, or a limit, said no. The message is the reason. */
export class Refusal extends Error {
  constructor(
    reason: string,
    readonly status = 403,
  ) {
    super(reason);
  }
}

/** For a connection that never said where it was going. */
export const NO_TARGET: Target = { host: "", port: 0 };

/** An event to fill in as a connection or a request goes on. */
export const newEvent = ({ host, port }: Target): EgressEvent => ({
  type: "egress",
  host,
  port,
  allowed: false,
  reason: "",
  bytes_sent: 0,
  bytes_received: 0,
});

export const printable = (text: string, length = 200) => text.slice(0, length).replace(/[^ -~]/g, "?");

export function sentenceOf({ host, port, method, path = "", allowed, reason }: EgressEvent): string {
  const subject = host ? `${method ? `${method} ` : ""}${formatTarget({ host, port })}${path}` : "a connection";
  return printable(`Drydock's proxy ${allowed ? "could not complete" : "refused"} ${subject}: ${reason}.`, 1000);
}

/** Emits the first events of each window as they are, and the rest as sums when the window ends. */
class Throttle {
  private singles = 0;
  private readonly folded = new Map<string, EgressEvent>();
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly emit: (event: EgressEvent) => void) {}

  add(event: EgressEvent): void {
    this.timer ??= setTimeout(() => this.flush(), egressLimits.eventWindowMs).unref();
    if (this.singles++ < egressLimits.singleEvents) {
      this.emit(event);
      return;
    }
    const { host, port, allowed, reason } = event;
    const own = `${host} ${port} ${reason}`;
    const fits = this.folded.has(own) || this.folded.size < egressLimits.foldedEvents;
    const key = fits ? own : "*";
    const sum = this.folded.get(key) ?? {
      ...newEvent(fits ? event : { host: "*", port: 0 }),
      allowed,
      reason: fits ? reason : "too many different hosts and reasons to list",
    };
    sum.count = (sum.count ?? 0) + 1;
    sum.bytes_sent += event.bytes_sent;
    sum.bytes_received += event.bytes_received;
    this.folded.set(key, sum);
  }

  flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    this.singles = 0;
    for (const sum of this.folded.values()) this.emit(sum);
    this.folded.clear();
  }
}

/** Tells the session's log of every decision, and the model of every refusal. */
export class Journal {
  // Apart, so that a large install cannot crowd out a refusal.
  private readonly allowed: Throttle;
  private readonly refused: Throttle;
  private readonly sentences = new Map<string, string>();
  private unlisted = 0;

  constructor(emit: (event: EgressEvent) => void) {
    this.allowed = new Throttle(emit);
    this.refused = new Throttle(emit);
  }

  record(event: EgressEvent): void {
    (event.allowed ? this.allowed : this.refused).add(event);
    if (!event.allowed) this.tell(sentenceOf(event), `${event.host} ${event.port} ${event.reason}`);
  }

  /** One sentence is kept for each key. */
  tell(sentence: string, key = sentence): void {
    if (this.sentences.has(key)) return;
    if (this.sentences.size < egressLimits.refusalSentences) this.sentences.set(key, sentence);
    else this.unlisted++;
  }

  takeRefusals(): string[] {
    const sentences = [...this.sentences.values()];
    if (this.unlisted > 0) sentences.push(`Drydock's proxy refused ${this.unlisted} more.`);
    this.sentences.clear();
    this.unlisted = 0;
    return sentences;
  }

  flush(): void {
    this.allowed.flush();
    this.refused.flush();
  }
}

/** Puts what went wrong into the event, and gives the HTTP status for it. */
export function noteFailure(event: EgressEvent, error: unknown): number {
  if (error instanceof Refusal) {
    event.allowed = false;
    event.reason = error.message;
    return error.status;
  }
  // A code, where there is one: a message can quote what the server sent.
  const cause = error instanceof Error ? String(("code" in error && error.code) || error.message) : "an error";
  event.reason = `${event.reason ? `${event.reason}, but ` : ""}it failed (${printable(cause)})`;
  return 502;
}
