import { formatCost } from "../../protocol/money.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { printJson, printTable, say } from "../output/print.ts";
import { localTime } from "../output/units.ts";

export default async function sessions(options: RemoteOption & { limit: number; json?: boolean }): Promise<void> {
  const client = await connect(options);
  const { sessions } = await client.call("GET /v1/sessions", { query: { limit: options.limit } });
  if (options.json) sessions.forEach(printJson);
  else if (!sessions.length) say('There are no sessions yet. Start one with: agent exec "a task"');
  else {
    printTable([
      ["SESSION", ...(options.remote ? ["PROJECT", "OWNER"] : []), "STATUS", "UPDATED", "TOKENS", "COST", "TASK"],
      ...sessions.map(({ id, status, updated_at, usage, cost_micros, title, project, owner, shared }) => [
        id,
        ...(options.remote ? [project, shared ? `${owner} (shared)` : owner] : []),
        status,
        localTime(updated_at),
        String(usage.input_tokens + usage.output_tokens),
        cost_micros === null ? "-" : formatCost(cost_micros),
        title,
      ]),
    ]);
  }
}
