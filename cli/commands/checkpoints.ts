import { connect, type RemoteOption } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { findSession } from "../find-session.ts";
import { printJson, printTable, say } from "../output/print.ts";
import { describeCall } from "../output/progress.ts";
import { readTimeline } from "../timeline/read.ts";

type Options = RemoteOption & { name?: string; at?: string; json?: boolean };

export default async function checkpoints(prefix: string | undefined, options: Options): Promise<void> {
  const { name, at, json } = options;
  if (at !== undefined && name === undefined) {
    throw new UsageError("--at needs --name. To see a step's files, use: agent diff --at STEP");
  }
  const client = await connect(options);
  const { id: session, last_seq } = await findSession(client, prefix);
  if (name !== undefined) {
    const { step } = await client.call("POST /v1/sessions/{session}/names", { session, body: { name, at } });
    if (json) printJson({ step, name });
    else say(`Step ${step} of ${session} is now named ${name}.`);
    return;
  }

  const { steps, names, position, lastStored } = await readTimeline(client, session, last_seq);
  const namesOf = new Map<number, string[]>();
  for (const [given, step] of names) namesOf.set(step, [...(namesOf.get(step) ?? []), given]);
  const rows = steps.map(({ number: step, call, files, lost }) => ({
    step,
    call: call && { id: call.id, name: call.name, arguments: call.arguments },
    files: step > lastStored ? null : files,
    lost,
    names: namesOf.get(step) ?? [],
    current: step === position,
  }));
  if (json) return rows.forEach(printJson);
  printTable([
    ["STEP", "FILES", "NAME", "CALL"],
    ...rows.map(({ step, call, files, lost, names, current }) => [
      `${step}${current ? " *" : ""}`,
      lost ? "lost" : String(files ?? "…"),
      names.join(","),
      call ? describeCall(call) : "(the start)",
    ]),
  ]);
}
