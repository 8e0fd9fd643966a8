import { pipeline } from "node:stream/promises";
import type { Artifact } from "../../protocol/artifacts.ts";
import type { EndReason } from "../../protocol/events.ts";
import type { Attempt, RepairSettings } from "../../protocol/repair.ts";
import { endsRunAs, RunEnded } from "../agent/run-ended.ts";
import type { Children } from "../children/children.ts";
import type { Environment, EnvironmentParts } from "../jobs/environment.ts";
import { Spool } from "../workspace/spool.ts";

export interface RepairParts extends EnvironmentParts {
  /** The agent's own. */
  environment: Promise<Environment>;
  children: Children;
  cwd: string;
  /** Runs the agent loop until the model answers. */
  talk(): Promise<string>;
}

/** A patch to be judged. */
export interface Offer {
  attempt?: Attempt;
  patch: Artifact | undefined;
  /** Why its author stopped without an answer. */
  stopped?: RunEnded;
}

/** The agent can do no more, but what it has done may be enough. */
const SPENT: EndReason[] = ["step_limit", "token_limit", "budget", "no_answer", "repeating"];
export const isSpent = (error: unknown): error is RunEnded => error instanceof RunEnded && SPENT.includes(error.reason);

const patchAmong = (artifacts: Artifact[]) => artifacts.find(({ kind, size }) => kind === "patch" && size > 0);

export async function offerGiven({ saveArtifact }: RepairParts, name: string, base64: string): Promise<Offer> {
  return { patch: patchAmong([await saveArtifact(`${name}.patch`, "patch", Buffer.from(base64, "base64"))]) };
}

/** The session's own agent, which has been told what to do. */
export async function offerOwn({ talk, environment }: RepairParts, name: string): Promise<Offer> {
  const stopped = await talk().then(
    () => undefined,
    (error) => (isSpent(error) ? error : Promise.reject(error)),
  );
  const { artifacts } = await (await environment).workspace.finish(name).catch(endsRunAs("workspace_error"));
  return { patch: patchAmong(artifacts), stopped };
}

interface Errand {
  number: number;
  round: number;
  text: string;
  /** The session that had this attempt's earlier rounds. */
  child: string | undefined;
  models: RepairSettings["models"];
}

/** One of several attempts. Its patch is copied, so that whoever may read the repair may read the patch. */
export async function offerOfChild(parts: RepairParts, name: string, errand: Errand): Promise<Offer> {
  const { children, journal, saveArtifact } = parts;
  const { number, round, text, child, models } = errand;
  const assignment = await children.start({
    key: `repair-${journal.state.runsEnded}-${round}-${number}`,
    title: `Repair, attempt ${number}`,
    text,
    child,
    settings: { model: models?.[(number - 1) % models.length] },
  });
  const { status, reason, error, artifacts } = await children.ended(assignment);
  const attempt = { number, session: assignment.child, model: assignment.model };
  const stopped = status === "finished" ? undefined : new RunEnded(reason, error ?? "It was cancelled.");
  const theirs = patchAmong(artifacts);
  if (!theirs) return { attempt, patch: undefined, stopped };
  const spool = await Spool.filled(async (input) => pipeline(await children.download(assignment.child, theirs), input));
  const patch = await saveArtifact(`changes-${name}.patch`, "patch", spool.bytes()).finally(() => spool.discard());
  return { attempt, patch, stopped };
}
