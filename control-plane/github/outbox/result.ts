import { buffer } from "node:stream/consumers";
import { DrydockError } from "../../../protocol/errors.ts";
import type { EventOf, EventType } from "../../../protocol/events.ts";
import { MiB } from "../../../protocol/limits.ts";
import { formatCost } from "../../../protocol/money.ts";
import { repairEvents } from "../../../protocol/repair.ts";
import { advanceRepair, type RepairOutcome } from "../../../protocol/repair-outcome.ts";
import type { Snapshot } from "../../../protocol/workspace.ts";
import { download } from "../../artifacts/transfer.ts";
import type { Plane } from "../../plane.ts";
import type { SessionRecord } from "../../sessions/record.ts";
import { block, inline } from "../markdown.ts";
import { patchLimits, unfit } from "../patch.ts";
import { reportRepair } from "../repair-report.ts";

const READ: EventType[] = [
  ...repairEvents.map(({ shape }) => shape.type.value),
  ...(["prompt", "snapshot", "rewound", "forked", "imported", "run_finished"] as const),
];

/** How a session's first or last run ended. With `last`, there is no `ending` if the files were rewound since. */
export async function resultOf({ sessions }: Plane, session: SessionRecord, run: "first" | "last") {
  let repair: RepairOutcome | undefined;
  let ending: EventOf<"run_finished"> | undefined;
  let snapshot: Snapshot | undefined;
  for await (const event of sessions.events(session.id, 0, session.last_seq, READ)) {
    repair = advanceRepair(repair, event);
    if (event.type === "snapshot") snapshot = event.snapshot;
    if (event.type === "prompt" && repair?.ended) repair = undefined;
    // A verdict that came from elsewhere rests on the word of whoever brought it.
    if (event.type === "imported") repair = undefined;
    if (event.type === "rewound" || event.type === "forked") ending = undefined;
    // When a shell that held the run open is closed, a second ending follows, which has no prompt.
    if (event.type !== "run_finished" || (ending?.held && !event.artifacts.length)) continue;
    ending = event;
    if (run === "first" && !event.runs_again) break;
  }
  const patch = repair ? repair.chosen?.patch : ending?.artifacts.find(({ kind }) => kind === "patch");
  const { cost_micros } = session.state.summary;
  const answer = ending?.final_text ?? "";
  const facts = { Cost: cost_micros ? formatCost(cost_micros) : undefined, Session: inline(session.id) };
  const body = repair?.verdict
    ? reportRepair(repair, repair.verdict, answer, facts)
    : `**Not verified: no check has judged this work.** It is from session ${facts.Session}.\n\n${block(answer)}`;
  return {
    repair,
    ending,
    snapshot,
    patch: patch?.size ? patch : undefined,
    body,
    verified: repair?.verdict === "verified",
  };
}

export async function readPatch({ database, blobs }: Plane, session_id: string, name: string): Promise<Buffer> {
  const artifacts = database.sql.selectFrom("artifacts").selectAll();
  const stored = await artifacts.where((eb) => eb.and({ session_id, name })).executeTakeFirst();
  if (!stored) throw new DrydockError("not_found", `Session ${session_id} no longer has ${name}. Run it again.`);
  if (stored.size > patchLimits.patchBytes) throw unfit(`it is over ${patchLimits.patchBytes / MiB} MiB`);
  return buffer((await download(blobs, stored, name)).chunks);
}

export const howToDownload = (session: string) => `Get it with \`agent diff ${session} --remote SERVER\`.`;
