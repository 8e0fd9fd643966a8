import { messageOf } from "../../protocol/errors.ts";
import type { RunnerEvent } from "../../protocol/events.ts";
import type { Egress } from "../egress/egress.ts";
import { type Sandbox, SandboxLost } from "../sandbox/sandbox.ts";
import { sandboxPaths } from "../toolbox/operation.ts";
import { liveOutput } from "../tools/shell/bash.ts";
import { describeEnding, outputOf, Report, succeeded } from "../tools/shell/report.ts";
import type { SaveArtifact } from "../tools/tool.ts";

const DEFAULT_SECONDS = 1800;
const TOLD_LINES = 40;
const TOLD_CHARACTERS = 4000;

export interface SetupRun {
  command: string;
  seconds: number | undefined;
  epoch: number;
  egress: Pick<Egress, "takeRefusals">;
  emit(event: RunnerEvent): void;
  saveArtifact: SaveArtifact;
  signal: AbortSignal;
}

/** Runs the command. If it fails, a notice tells the user and the model why. */
export async function runSetupCommand(sandbox: Sandbox, run: SetupRun): Promise<boolean> {
  const { command, emit, signal } = run;
  const [firstLine = ""] = command.trim().split("\n");
  emit({ type: "progress", text: `Setting up: ${firstLine.slice(0, 200).toWellFormed()}` });
  const started = performance.now();
  const problem = await attempt(sandbox, run).catch((error) => {
    if (signal.aborted || !(error instanceof SandboxLost)) throw error;
    return "its sandbox died, as it does when memory runs out.";
  });
  const refusals = run.egress.takeRefusals();
  if (problem) {
    const lead =
      "The project's set-up command failed, so dependencies may be missing. It runs again with the next prompt.";
    const text = [lead, `Command: ${command.slice(0, 1000)}`, ...refusals, `Cause: ${problem}`].join("\n");
    emit({ type: "notice", text: text.toWellFormed() });
  } else emit({ type: "progress", text: `Set up in ${((performance.now() - started) / 1000).toFixed(1)} s` });
  return !problem;
}

async function attempt(sandbox: Sandbox, run: SetupRun): Promise<string | undefined> {
  const { command, seconds = DEFAULT_SECONDS, emit, signal } = run;
  const request = { command, cwd: sandboxPaths.workspace, timeoutSeconds: seconds };
  const download = liveOutput({ callId: "setup", emit });
  const report = await sandbox.call("runToEnd", request, Report, { signal, download });
  signal.throwIfAborted();

  const text = report.dropped > 0 ? `${report.head}\n[${report.dropped} bytes dropped]\n${report.tail}` : report.head;
  const name = `setup-${run.epoch}.log`;
  const whole = report.file ? outputOf(report.file, { sandbox, signal }) : Buffer.from(text);
  const kept = await run.saveArtifact(name, "output", whole).then(
    () => `all of it is in the artifact ${name}`,
    (error) => `it could not be stored: ${messageOf(error)}`,
  );
  if (succeeded(report.ending)) return undefined;

  const ending =
    report.ending?.stopped === "timeout"
      ? `it timed out after ${seconds} s; setup_seconds in .agent/config.yaml gives it longer`
      : describeEnding(report.ending);
  const end = text.trimEnd().split("\n").slice(-TOLD_LINES).join("\n").slice(-TOLD_CHARACTERS);
  return end ? `${ending}. The end of its output (${kept}):\n${end}` : `${ending}. It printed nothing.`;
}
