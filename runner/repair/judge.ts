import { Readable } from "node:stream";
import type { Artifact } from "../../protocol/artifacts.ts";
import { writeChangeset } from "../../protocol/changeset.ts";
import type { Attempt, Judgement, PutBack, RepairSettings } from "../../protocol/repair.ts";
import type { Snapshot } from "../../protocol/workspace.ts";
import type { EnvironmentParts } from "../jobs/environment.ts";
import type { Base, FileChange } from "./base.ts";
import { type Baseline, listed, shortfall } from "./baseline.ts";
import { type Check, type CheckRun, runCheck } from "./check.ts";
import { openFresh } from "./fresh-sandbox.ts";
import { withoutCheck } from "./guard/guard.ts";
import { tricksIn } from "./guard/tricks.ts";

const MOST_PATHS_LISTED = 1000;

export interface Court {
  parts: EnvironmentParts;
  /** Starts the names of artifacts. */
  name: string;
  settings: RepairSettings;
  snapshot: Snapshot;
  check: Check;
  base: Base;
  baseline: Baseline;
  checkFiles: Set<string>;
}

interface Candidate {
  round: number;
  attempt?: Attempt;
  patch: Artifact | undefined;
}

export function readArtifact({ job, lease, signal }: EnvironmentParts, { name }: Artifact): Promise<Readable> {
  return lease.client.download("GET /v1/sessions/{session}/artifacts/{name}", {
    session: job.session_id,
    name,
    signal,
  });
}

const describe = (putBack: PutBack[]) =>
  listed(putBack.map(({ path, role, added }) => `${path} (${added ? "new " : ""}${role})`));

/** An agent's sandbox could write a patch that reads as one thing and does another, so it is written anew. */
export async function tidied({ parts, base }: Court, name: string, patch: Artifact): Promise<Artifact | undefined> {
  const spool = await base.rewrite(await readArtifact(parts, patch));
  if (!spool) return patch;
  try {
    if (spool.size === 0) return undefined;
    return spool.sha256() === patch.sha256 ? patch : await parts.saveArtifact(`${name}.patch`, "patch", spool.bytes());
  } finally {
    await spool.discard();
  }
}

/** Decides on one patch by running it. Nothing that the agent said, or that its sandbox says, is taken into account. */
export async function judge(court: Court, name: string, { round, attempt, patch }: Candidate): Promise<Judgement> {
  const { parts, settings, base, baseline, checkFiles } = court;
  let judgement: Judgement = {
    round,
    attempt,
    reasons: [],
    patch: null,
    changes: null,
    files: [],
    lines: 0,
    put_back: [],
    after: null,
  };
  const rule = (reasons: string[], run?: CheckRun): Judgement => ({
    ...judgement,
    reasons,
    after: run?.result ?? null,
    excerpt: reasons.length > 0 ? run?.excerpt : undefined,
  });
  if (!patch) return rule(["No file that git would track was changed."]);
  judgement = { ...judgement, patch };
  const applied = await base.apply(await readArtifact(parts, patch));
  if ("problem" in applied) return rule([`The patch cannot be applied to the base: ${applied.problem}`]);

  const { changes, lines } = applied;
  const { kept, putBack } = await withoutCheck(changes, { checkFiles, protect: settings.protect, read: base.read });
  const save = (phase: string, some: FileChange[]) =>
    parts.saveArtifact(`${name}-${phase}`, "checkpoint", () =>
      Readable.from(writeChangeset(some), { objectMode: false }),
    );
  const whole = await save("whole", changes);
  const files = changes
    .slice(0, MOST_PATHS_LISTED)
    .map((change) => change.name)
    .sort();
  judgement = { ...judgement, changes: whole, files, lines, put_back: putBack.slice(0, MOST_PATHS_LISTED) };
  if (kept.length === 0)
    return rule([
      `The patch changes only what belongs to the check: ${describe(putBack)}. That may be right, but cannot be verified.`,
    ]);

  async function attemptWith(
    phase: "guarded" | "whole",
    files: Artifact,
  ): Promise<{ run?: CheckRun; problem?: string }> {
    const fresh = await openFresh(parts, `${name}-${phase}`, court.snapshot, files);
    try {
      if (fresh.setupProblem !== undefined) return { problem: `could not start. ${fresh.setupProblem}` };
      const run = await runCheck(parts, fresh, court.check, `${name}-${phase}`);
      parts.journal.emit({ type: "repair_check", phase, number: round, attempt: attempt?.number, ...run.result });
      const problem = run.result.passed ? shortfall(baseline, run.report) : `failed (${run.result.ending})`;
      return { run, problem: problem && `${problem}.` };
    } finally {
      await fresh.close();
    }
  }

  const guarded = await attemptWith("guarded", putBack.length > 0 ? await save("guarded", kept) : whole);
  if (guarded.problem) {
    const leftOut =
      putBack.length > 0
        ? [
            `These changes belong to the check, and were left out: ${describe(putBack)}. A patch that needs them may be right, but cannot be verified.`,
          ]
        : [];
    return rule([`With the patch, the check ${guarded.problem}`, ...leftOut], guarded.run);
  }
  const { exits, disarms } = await tricksIn(kept, base.read, baseline.hasFailures ? baseline.failed : null);
  const doubts = Object.entries({
    "adds a way to end the process early": exits,
    "reaches into the test framework or its assertions": disarms,
  }).flatMap(([trick, paths]) =>
    paths.length > 0 ? `The check passed, but the patch ${trick}, in ${listed(paths)}. The pass may be only that.` : [],
  );
  if (doubts.length > 0) return rule(doubts, guarded.run);
  if (putBack.length === 0 && settings.runs === 1) return rule([], guarded.run);

  const again = await attemptWith("whole", whole);
  if (!again.problem) return rule([], guarded.run);
  const lead =
    putBack.length > 0
      ? `With its changes to ${describe(putBack)}, the check`
      : "The check passed once, but on a second run it";
  return rule([`${lead} ${again.problem}`], again.run);
}
