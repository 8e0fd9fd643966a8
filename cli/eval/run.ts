import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Client } from "../../protocol/client.ts";
import { messageOf } from "../../protocol/errors.ts";
import { isObject } from "../../protocol/is-object.ts";
import type { RepairRequest } from "../../protocol/repair.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import { layer, projectPart } from "../config/layers.ts";
import { type LoadedConfig, loadConfig } from "../config/load.ts";
import { agentHome } from "../home.ts";
import { type RepairOptions, type RepairResult, runRepair } from "../repair/run.ts";
import { Effort } from "./effort.ts";
import { layOut } from "./lay-out.ts";
import type { Result } from "./results.ts";
import { bytesOf, type Task } from "./task.ts";

export interface RunOptions
  extends Pick<RepairOptions, "remote" | "model" | "image" | "project" | "shared" | "runsOn" | "maxCost" | "maxTokens">,
    Pick<RepairRequest, "attempts" | "rounds" | "runs"> {
  /** Judges each task's reference fix, and asks no model. */
  reference?: boolean;
}

interface Run extends RunOptions {
  client: Client;
  signal: AbortSignal;
  configDigest: string;
}

export const settingsOf = ({ reference, model, image, attempts, rounds, runs, maxCost, maxTokens }: RunOptions) => ({
  reference,
  model,
  image,
  attempts,
  rounds,
  runs,
  max_cost_micros: maxCost,
  max_tokens: maxTokens,
});

const inKeyOrder = (_key: string, value: unknown) =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** The model is among the settings, and the other keys that are left out cannot change a result. */
export function configDigestOf(config: LoadedConfig): string {
  const { own, model, mode, server, webhooks, kubernetes, github, ui, cache, ...counted } = config;
  return sha256Of(JSON.stringify(counted, inKeyOrder)).slice(0, 16);
}

/** Where a commit is fetched from does not change it. */
export const digestOf = ({ base, ...task }: Task) =>
  sha256Of(JSON.stringify([task, base?.commit, base?.patch])).slice(0, 16);

type Ending = Pick<Result, "outcome" | "cause" | "detail">;

/** Only a patch that was judged, or an agent that had its turn, says anything of the model. */
export function endingOf({ status, reason, error, verdict, repair }: RepairResult, steps: number): Ending {
  const detail = error ?? (repair?.reasons.join(" ") || undefined);
  if (status !== "finished")
    return reason === "time_limit" && steps > 0
      ? { outcome: "unverified", detail }
      : { outcome: "not_run", cause: reason, detail };
  if (verdict === "verified") return { outcome: "verified" };
  if (verdict !== "unverified") return { outcome: "not_run", cause: verdict, detail };
  const hadTurn = steps > 0 || repair?.settings.patch !== undefined;
  return hadTurn ? { outcome: "unverified", detail } : { outcome: "not_run", cause: "model_not_asked", detail };
}

async function repairTask(task: Task, root: string, run: Run, onEvent: RepairOptions["onEvent"]) {
  const { check, timeout: seconds, reports, protect } = task;
  const { reference, attempts, rounds, runs, configDigest, ...options } = run;
  if (reference && !task.reference) throw new Error("It has no reference fix. Add one under `reference`.");
  const patch = reference && task.reference ? bytesOf(task.reference).toString("base64") : undefined;
  await layOut(task, root, run.signal);
  const cwd = join(root, task.directory ?? "");
  mkdirSync(cwd, { recursive: true });
  if (configDigestOf(await loadConfig(agentHome())) !== configDigest)
    throw new Error("Your config changed during the evaluation. Change it back, and resume.");
  // A task is trusted no more than a cloned repository, so its settings stay out of `own`.
  const loaded = await loadConfig(agentHome(), root, options);
  const config = { ...layer(loaded, { ...projectPart(task), image: task.image }), own: loaded.own };
  const request = { check, seconds, reports, protect, attempts, rounds, runs, patch };
  return runRepair(request, { ...options, cwd, config, auto: true, hint: task.prompt, onEvent });
}

/** Whatever goes wrong is the task's result. */
export async function evaluate(task: Task, run: Run): Promise<Result> {
  const started = performance.now();
  const root = mkdtempSync(join(tmpdir(), "drydock-eval-"));
  const effort = new Effort();
  let model: string | undefined;
  let ran: RepairResult | undefined;
  let ending: Ending;
  try {
    ran = await repairTask(task, root, run, (event) => {
      effort.apply(event);
      if (event.type === "run_started" && !run.reference) model = event.model;
    });
    await effort.addChildren(run.client);
    ending = endingOf(ran, effort.counts.steps);
  } catch (error) {
    ending = { outcome: "not_run", cause: "error", detail: messageOf(error) };
  } finally {
    rmSync(root, { recursive: true, force: true, maxRetries: 3 });
  }
  return {
    task: task.id,
    digest: digestOf(task),
    settings: settingsOf(run),
    config: run.configDigest,
    ...ending,
    session: ran?.session_id,
    model,
    ...effort.counts,
    input_tokens: ran?.usage.input_tokens ?? 0,
    output_tokens: ran?.usage.output_tokens ?? 0,
    cost_micros: ran ? ran.cost_micros : 0,
    duration_ms: Math.round(performance.now() - started),
  };
}
