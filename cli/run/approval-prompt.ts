import { createInterface } from "node:readline/promises";
import { Approvals } from "../../protocol/approvals.ts";
import type { Client } from "../../protocol/client.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { ApprovalAnswer, EventOf, StreamEvent } from "../../protocol/events.ts";
import { say } from "../output/print.ts";

const ANSWERS: Record<string, ApprovalAnswer> = { y: "once", s: "session", a: "always", n: "deny" };

export function describeApproval({ subject, reason }: EventOf<"approval_requested">): string {
  const what =
    subject.kind === "host" ? `connect to ${subject.host}:${subject.port}` : `${subject.tool}: ${subject.scope}`;
  return `${what.replaceAll("\n", "\n    ")}\n    (${reason})`;
}

/** Puts a run's approvals to the person at the terminal, one at a time; one answered elsewhere is withdrawn. */
export class ApprovalPrompt {
  private readonly approvals = new Approvals();
  private asking: { id: string; withdraw: AbortController } | undefined;

  constructor(
    private readonly client: Client,
    private readonly session: string,
    private readonly remote: string | undefined,
  ) {}

  apply(event: StreamEvent): void {
    this.approvals.apply(event);
    if (event.type === "approval_resolved") say(`    ${event.author} answered: ${event.answer}`);
    if (!process.stdin.isTTY) {
      if (event.type !== "approval_requested") return;
      const command = `agent approve${this.remote ? ` --remote ${this.remote}` : ""} ${this.session} ${event.approval_id}`;
      say(`Waiting for approval to run ${describeApproval(event)}\n    Answer with: ${command}`);
      return;
    }
    if (this.asking && !this.approvals.pending.has(this.asking.id)) this.close();
    const [next] = this.approvals.pending.values();
    if (next && !this.asking) this.ask(next).catch((error) => error.name === "AbortError" || say(messageOf(error)));
  }

  close(): void {
    this.asking?.withdraw.abort();
    this.asking = undefined;
  }

  private async ask(request: EventOf<"approval_requested">): Promise<void> {
    const withdraw = new AbortController();
    this.asking = { id: request.approval_id, withdraw };
    say(`Approve ${describeApproval(request)}`);
    const terminal = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
    let answer: ApprovalAnswer | undefined;
    try {
      while (!answer) {
        const typed = await terminal.question("    [y]es, for this [s]ession, [a]lways, [n]o? ", {
          signal: withdraw.signal,
        });
        answer = ANSWERS[typed.trim().charAt(0).toLowerCase()];
      }
    } finally {
      terminal.close();
    }
    const call = { session: this.session, approval: request.approval_id, body: { answer } };
    await this.client.call("POST /v1/sessions/{session}/approvals/{approval}", call);
  }
}
