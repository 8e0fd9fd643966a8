import { messageOf } from "../../protocol/errors.ts";
import type { EventOf, ToolCall } from "../../protocol/events.ts";
import { PACKS_FOLDER } from "../../protocol/extension-files.ts";
import { unwrapCall } from "../../protocol/on-demand.ts";
import { neverRan } from "../agent/recovery.ts";
import type { CallHooks } from "../extensions/hooks/call-hooks.ts";
import type { Environment } from "../jobs/environment.ts";
import type { Gate } from "../permissions/gate.ts";
import { traced } from "../traced.ts";
import { mayWrite } from "./catalogue.ts";
import { parseCall } from "./parse-call.ts";
import { bash } from "./shell/bash.ts";
import { CallSuspended, type SaveArtifact, type ToolJob, type ToolOutput } from "./tool.ts";

interface ExecutorParts extends ToolJob {
  /** Still starting while the first request is in flight. */
  environment: Promise<Environment>;
  gate: Gate;
  hooks?: CallHooks;
  saveArtifact: SaveArtifact;
  cwd: string;
  signal: AbortSignal;
}

type Result = Omit<EventOf<"tool_result">, "type" | "call_id" | "duration_ms">;

const READS_AT_ONCE = 16;

/** Neighbouring reads form one group; every other call is a group of its own. */
function groups(calls: ToolCall[]): ToolCall[][] {
  const grouped: ToolCall[][] = [];
  let reads: ToolCall[] | undefined;
  for (const call of calls) {
    if (reads && reads.length < READS_AT_ONCE && !mayWrite(call)) reads.push(call);
    else {
      const group = [call];
      grouped.push(group);
      reads = mayWrite(call) ? undefined : group;
    }
  }
  return grouped;
}

/** Runs a step's calls and logs their results in the order asked. It throws only when the run is ending. */
export function createExecutor({ environment, gate, hooks, ...shared }: ExecutorParts) {
  const { journal, tools, signal } = shared;
  let capturing: Promise<void> = Promise.resolve();

  async function execute(call: ToolCall): Promise<Result> {
    const parsed = await parseCall(call, tools, signal);
    if ("problem" in parsed) return { outcome: "refused", output: parsed.problem };
    const { tool } = parsed;
    const verdict = (await hooks?.before({ id: call.id, ...parsed })) ?? { args: parsed.args };
    if ("refusal" in verdict) return { outcome: "refused", output: verdict.refusal };
    const { args } = verdict;
    const refusal = await gate.refusal(call, tool, args, verdict);
    if (refusal) return refusal;

    const { sandbox, egress, services } = await environment;
    if (mayWrite(call)) await capturing;
    const emit = journal.emit.bind(journal);
    const context = { ...shared, callId: call.id, sandbox, egress, emit, deniedPaths: gate.deniedPaths(tool) };
    // If the looking fails, the call has no command to start, and says why itself.
    const command = await tool.commandFor?.(args, context).catch(() => undefined);
    const commandRefusal = command && (await gate.refusal(call, bash, { command }));
    if (commandRefusal) return commandRefusal;
    if (journal.state.recovery.isParked(call.id)) {
      journal.emit({ type: "tool_started", call_id: call.id });
      await journal.durable();
    }
    signal.throwIfAborted();
    // If the files cannot be had, the call says that they are missing.
    if (call.arguments.includes(PACKS_FOLDER)) await shared.extensions.placeNamedIn(call.arguments).catch(() => {});
    const { failed, output, images, artifact, wroteFiles } = await tool
      .run(args, context)
      .catch((error): ToolOutput => {
        signal.throwIfAborted();
        if (error instanceof CallSuspended) throw error;
        return { failed: true, output: messageOf(error) };
      });
    const heard = signal.aborted ? [] : await hooks?.after({ id: call.id, tool, args }, { output, failed });
    const text = [output, ...(heard ?? []), ...egress.takeRefusals(), ...services.takeNews()]
      .filter(Boolean)
      .join("\n");
    return {
      outcome: signal.aborted ? "interrupted" : failed ? "error" : "ok",
      output: text || "(no output)",
      images,
      artifact,
      awaits_checkpoint: wroteFiles,
    };
  }

  function timed(call: ToolCall): Promise<EventOf<"tool_result">> {
    const { name } = unwrapCall(call);
    const attributes = {
      "gen_ai.operation.name": "execute_tool",
      "gen_ai.tool.name": name,
      "gen_ai.tool.call.id": call.id,
    };
    return traced(`execute_tool ${name}`, attributes, async (span) => {
      const started = performance.now();
      const result = await execute(call);
      span.setAttribute("drydock.tool.outcome", result.outcome);
      return { type: "tool_result", call_id: call.id, ...result, duration_ms: Math.round(performance.now() - started) };
    });
  }

  return {
    async run(calls: ToolCall[]): Promise<void> {
      for (const group of groups(calls)) {
        for (const result of await Promise.all(group.map(timed))) {
          const mayHaveWritten = result.awaits_checkpoint || (!neverRan(result) && group.some(mayWrite));
          journal.emit({ ...result, awaits_checkpoint: mayHaveWritten || undefined });
          // Until a denial is stored, a takeover believes that none of the calls after it has started.
          if (result.outcome === "refused") await journal.durable();
          if (!mayHaveWritten) continue;
          // The capture runs while the model thinks. A failure surfaces at the next write, or at the run's end.
          capturing = (await environment).workspace.capture(result.call_id);
          capturing.catch(() => {});
        }
      }
    },
  };
}
