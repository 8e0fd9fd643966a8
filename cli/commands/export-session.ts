import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import type { Client } from "../../protocol/client.ts";
import { readLog } from "../../protocol/history.ts";
import { formatCost } from "../../protocol/money.ts";
import type { Session } from "../../protocol/sessions.ts";
import { transcribe } from "../../protocol/transcript.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { findSession } from "../find-session.ts";
import { drained, inert, jsonLine, say } from "../output/print.ts";

interface ExportOptions extends RemoteOption {
  json?: boolean;
  output?: string;
}

function heading({ id, title, owner, project, status, created_at, usage, cost_micros }: Session): string {
  const facts = [
    `Session: ${id} (${status})`,
    `Started: ${new Date(created_at).toISOString()} by ${owner} in ${project}`,
    `Tokens: ${usage.input_tokens} in, ${usage.output_tokens} out`,
    ...(cost_micros ? [`Cost: ${formatCost(cost_micros)}`] : []),
  ];
  return `# ${title}\n\n${facts.map((fact) => `- ${fact}\n`).join("")}\n`;
}

/** A file is as inert as the terminal's text, since it will be shown in one. */
async function* pieces(client: Client, session: Session, json: boolean): AsyncGenerator<string> {
  yield json ? jsonLine({ type: "session", ...session }) : inert(heading(session));
  for await (const event of readLog(client, session.id, { through: session.last_seq })) {
    yield json ? jsonLine(event) : inert(transcribe(event));
  }
}

export default async function exportSession(prefix: string | undefined, _options: unknown, command: Command) {
  const options = command.optsWithGlobals<ExportOptions>();
  const { output, json = output?.endsWith(".jsonl") ?? false } = options;
  const client = await connect(options);
  const session = await findSession(client, prefix);
  const text = pieces(client, session, json);
  if (output) {
    await pipeline(text, createWriteStream(output, { mode: 0o600 }));
    return say(`Wrote ${session.id} to ${output}.`);
  }
  for await (const piece of text) {
    process.stdout.write(piece);
    if (!(await drained())) return;
  }
}
