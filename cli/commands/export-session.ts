import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import type { Command } from "commander";
import { formatCost } from "../../protocol/money.ts";
import type { Session } from "../../protocol/sessions.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { findSession } from "../find-session.ts";
import { logText, printPieces } from "../output/log-text.ts";
import { inert, jsonLine, say } from "../output/print.ts";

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

export default async function exportSession(prefix: string | undefined, _options: unknown, command: Command) {
  const options = command.optsWithGlobals<ExportOptions>();
  const { output, json = output?.endsWith(".jsonl") ?? false } = options;
  const client = await connect(options);
  const session = await findSession(client, prefix);
  const text = logText(
    client,
    session,
    json,
    json ? jsonLine({ type: "session", ...session }) : inert(heading(session)),
  );
  if (output) {
    await pipeline(text, createWriteStream(output, { mode: 0o600 }));
    say(`Wrote ${session.id} to ${output}.`);
  } else await printPieces(text);
}
