import { APPROVAL_EVENTS, Approvals } from "../../protocol/approvals.ts";
import type { ApprovalAnswer } from "../../protocol/events.ts";
import { readLog } from "../../protocol/history.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { findSession } from "../find-session.ts";
import { print, say } from "../output/print.ts";
import { describeApproval } from "../run/approval-prompt.ts";

type Options = RemoteOption & { answer: ApprovalAnswer };

export default async function approve(
  prefix: string | undefined,
  approval: string | undefined,
  options: Options,
): Promise<void> {
  const client = await connect(options);
  const { id: session, last_seq } = await findSession(client, prefix);
  if (approval) {
    const body = { answer: options.answer };
    const { answer, author } = await client.call("POST /v1/sessions/{session}/approvals/{approval}", {
      session,
      approval,
      body,
    });
    if (answer !== options.answer) throw new Error(`${author} had already answered: ${answer}.`);
    say(`Answered: ${answer}.`);
    return;
  }
  const approvals = new Approvals();
  for await (const event of readLog(client, session, { through: last_seq, types: APPROVAL_EVENTS }))
    approvals.apply(event);
  for (const request of approvals.pending.values()) print(`${request.approval_id}  ${describeApproval(request)}`);
  if (!approvals.pending.size) say(`Session ${session} is waiting for no approval.`);
}
