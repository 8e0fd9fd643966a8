import { setTimeout as sleep } from "node:timers/promises";
import { Approvals, describeAsked } from "../../protocol/approvals.ts";
import type { Client } from "../../protocol/client.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { ApprovalAnswer, EventOf, StreamEvent } from "../../protocol/events.ts";
import { say } from "../output/print.ts";

type Request = EventOf<"approval_requested">;

const WORDS: Record<string, ApprovalAnswer> = { yes: "once", session: "session", always: "always", no: "deny" };
const CHOICES = "    [y]es, for this [s]ession, [a]lways, [n]o? ";
const DISCARD_MS = 50;

/** The whole word or its first letter: "abort" must not mean "always". */
export const answerIn = (line: string) =>
  Object.entries(WORDS).find(([word]) => [word, word.charAt(0)].includes(line.trim().toLowerCase()))?.[1];

export function describeApproval({ subject, reason }: Request): string {
  return `${describeAsked(subject).replaceAll("\n", "\n    ")}\n    (${reason})`;
}

/** What was typed before a question was shown is no answer to it. Raw mode also frees an unfinished line. */
async function discardTyped(): Promise<void> {
  process.stdin.setRawMode(true).resume();
  await sleep(DISCARD_MS);
  process.stdin.setRawMode(false).pause();
}

/** Undefined if the question is withdrawn or the input ends. */
async function readAnswer(signal: AbortSignal): Promise<ApprovalAnswer | undefined> {
  const lines = process
    .getBuiltinModule("node:readline")
    .createInterface({ input: process.stdin, terminal: false, signal });
  try {
    process.stderr.write(CHOICES);
    for await (const line of lines) {
      const answer = answerIn(line);
      if (answer) return answer;
      process.stderr.write(CHOICES);
    }
    say("");
    return undefined;
  } finally {
    lines.close();
  }
}

/** Puts a run's approvals to the person at the terminal, one at a time; one settled elsewhere is taken back. */
export class ApprovalPrompt {
  private readonly approvals = new Approvals();
  private asking: { id: string; withdraw: AbortController } | undefined;
  /** One question lets go of the terminal before the next takes it. */
  private turn = Promise.resolve();

  constructor(
    private readonly client: Client,
    private readonly session: string,
    private readonly remote: string | undefined,
  ) {}

  /** While it is, a passing line of output would overwrite the question. */
  get isAsking(): boolean {
    return this.asking !== undefined;
  }

  apply(event: StreamEvent): void {
    const withdrawn = event.type === "approval_withdrawn" && this.approvals.pending.has(event.approval_id);
    this.approvals.apply(event);
    if (this.asking && !this.approvals.pending.has(this.asking.id)) this.close();
    if (event.type === "approval_resolved") this.inTurn(() => say(`    ${event.author} answered: ${event.answer}`));
    if (withdrawn) this.inTurn(() => say(`    Approval ${event.approval_id} is withdrawn: nothing waits for it now.`));
    if (!process.stdin.isTTY) {
      if (event.type === "approval_requested") this.inTurn(() => this.referToCommand(event));
      return;
    }
    const [next] = this.approvals.pending.values();
    if (!next || this.asking) return;
    const withdraw = new AbortController();
    this.asking = { id: next.approval_id, withdraw };
    this.inTurn(() => this.ask(next, withdraw.signal));
  }

  close(): void {
    this.asking?.withdraw.abort();
    this.asking = undefined;
  }

  private inTurn(work: () => void | Promise<void>): void {
    this.turn = this.turn.then(work).catch((error) => say(messageOf(error)));
  }

  private referToCommand(request: Request): void {
    const command = `agent approve${this.remote ? ` --remote ${this.remote}` : ""} ${this.session} ${request.approval_id}`;
    say(`Waiting for approval of ${describeApproval(request)}\n    Answer with: ${command}`);
  }

  private async ask(request: Request, withdrawn: AbortSignal): Promise<void> {
    if (!process.stdin.readable) return this.referToCommand(request);
    await discardTyped();
    if (withdrawn.aborted) return;
    say(`Approve ${describeApproval(request)}`);
    const answer = await readAnswer(withdrawn);
    if (withdrawn.aborted) return;
    if (!answer) return this.referToCommand(request);
    const call = { session: this.session, approval: request.approval_id, body: { answer } };
    await this.client.call("POST /v1/sessions/{session}/approvals/{approval}", call);
  }
}
