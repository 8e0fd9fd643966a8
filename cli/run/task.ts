import { unapprovedIn } from "../../protocol/approvals.ts";
import type { Client } from "../../protocol/client.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { EventOf, StreamEvent, Usage } from "../../protocol/events.ts";
import { OUTAGE_PATIENCE_MS } from "../../protocol/limits.ts";
import type { McpServer } from "../../protocol/mcp/servers.ts";
import type { PlanAction } from "../../protocol/plan-steps.ts";
import type { PermissionMode } from "../../protocol/policy.ts";
import type { RepairRequest } from "../../protocol/repair.ts";
import { emptySummary, summarize } from "../../protocol/summary.ts";
import { loadConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { agentHome } from "../home.ts";
import { printJson } from "../output/print.ts";
import { ProgressView } from "../output/progress.ts";
import { locateTree } from "../tree/locate.ts";
import { ApprovalPrompt } from "./approval-prompt.ts";
import { explainWait } from "./explain-wait.ts";
import { catchInterrupts } from "./interrupts.ts";
import type { Delivered } from "./outcomes.ts";
import { type Submission, submit } from "./submit.ts";
import { inTrace } from "./trace.ts";

export interface TaskOptions extends RemoteOption {
  cwd?: string;
  image?: string;
  model?: string;
  auto?: boolean;
  mode?: PermissionMode;
  ask?: boolean;
  /** In millionths. */
  maxCost?: number;
  maxTokens?: number;
  json?: boolean;
  repo?: string;
  ref?: string;
  push?: string;
  session?: string;
  project?: string;
  shared?: boolean;
  runsOn?: string[];
  /** Nobody will watch, so the result goes to the inbox. */
  inbox?: boolean;
  /** With no tools and no sandbox. */
  chat?: boolean;
  /** A follow-up neither takes the directory as it now is nor writes to it. */
  keepsFiles?: boolean;
  /** An editor's, beside the user's own. */
  mcpServers?: Record<string, McpServer>;
  repair?: RepairRequest;
  plan?: PlanAction;
  /** Sees each event, in place of the terminal. */
  onEvent?(event: StreamEvent): void;
  /** Cancels the run. */
  signal?: AbortSignal;
  /** In place of the config files and the environment. */
  config?: Config;
  /** In place of the saved login or AGENT_TOKEN. */
  client?: Client;
  onSubmitted?(session: string): void;
}

export interface TaskResult extends Omit<EventOf<"run_finished">, "type"> {
  session_id: string;
  usage: Usage;
  /** In millionths; null if the model has no price. */
  cost_micros: number | null;
  /** Calls refused because nobody could be asked. */
  unapproved: number;
  /** What became of the changes in the user's directory. Absent when they stay in the patch. */
  delivered?: Delivered;
}

/** The directory that a prompt with these options works on, if it needs one. */
export const treeFor = ({ chat, repo, remote, session, cwd = "." }: TaskOptions) =>
  chat || repo || (remote && session) ? undefined : locateTree(cwd);

/** Submits a prompt and stays with it until its run has ended and its changes have arrived. */
export function runTask(prompt: string, options: TaskOptions): Promise<TaskResult> {
  return inTrace("agent exec", async (traceHeaders) => {
    const home = agentHome();
    // git is started first, and works while the client is loaded.
    const [tree, connected] = await Promise.all([treeFor(options), options.client ?? connect(options)]);
    const config = options.config ?? (await loadConfig(home, tree?.root, options));
    const interrupts = catchInterrupts();
    try {
      const client = connected.with({ headers: () => traceHeaders });
      const submission = await submit(prompt, { client, config, tree, options });
      options.onSubmitted?.(submission.sessionId);
      return await accompany(submission, {
        client: options.remote ? client.with({ patienceMs: OUTAGE_PATIENCE_MS }) : client,
        home,
        include: config.include ?? [],
        interrupted: options.signal ? AbortSignal.any([interrupts.signal, options.signal]) : interrupts.signal,
        options,
      });
    } finally {
      interrupts.release();
    }
  });
}

interface Company {
  client: Client;
  home: string;
  include: string[];
  interrupted: AbortSignal;
  options: TaskOptions;
}

async function accompany({ sessionId: session, seq, tree }: Submission, company: Company): Promise<TaskResult> {
  const { client, home, include, interrupted, options } = company;
  const done = new AbortController();
  const cancel = (reason?: string) =>
    client
      .call("POST /v1/sessions/{session}/cancel", { session, body: { reason }, signal: done.signal })
      .catch((error) => done.abort(error));
  if (interrupted.aborted) cancel();
  interrupted.addEventListener("abort", () => cancel());

  let failure: string | undefined;
  const fail = (error: unknown) => {
    failure ??= messageOf(error);
    return cancel(failure.slice(0, 4000));
  };
  // The tree is sent while the model thinks; so is the code that sends it loaded.
  if (tree) {
    import("../tree/send.ts")
      .then(({ sendTree }) => sendTree({ client, sessionId: session, tree, home, include }))
      .catch(fail);
  }
  const delivery =
    tree && !options.remote ? new (await import("./delivery.ts")).Delivery({ client, home, session, tree }) : undefined;

  const view = new ProgressView();
  const approvals = new ApprovalPrompt(client, session, options.remote);
  if (options.remote && !options.json) {
    const show = options.onEvent ?? ((event: StreamEvent) => view.show(event));
    explainWait(client, session, done.signal, (text) => show({ type: "progress", text }));
  }
  let summary = emptySummary;
  let unapproved = 0;
  try {
    const call = { session, query: { after: seq - 1 }, signal: done.signal };
    for await (const event of client.follow("GET /v1/sessions/{session}/stream", call)) {
      if (options.onEvent) options.onEvent(event);
      else if (options.json) printJson(event);
      else if (event.seq !== undefined || !approvals.isAsking) view.show(event);
      approvals.apply(event);
      delivery?.apply(event, fail);
      summary = summarize(summary, event);
      unapproved += unapprovedIn(event);
      if (event.type !== "run_finished" || (event.runs_again && !interrupted.aborted)) continue;

      const { status, reason, error, final_text, changed_files, artifacts, pushed } = event;
      const { usage, cost_micros } = summary;
      const delivered = await delivery?.finish();
      const ending = failure
        ? ({ status: "failed", reason: "workspace_error", error: failure } as const)
        : { status, reason, error };
      return {
        session_id: session,
        ...ending,
        final_text,
        changed_files,
        usage,
        cost_micros,
        artifacts,
        pushed,
        unapproved,
        delivered,
      };
    }
    throw new Error("The event stream ended early.");
  } finally {
    view.clear();
    approvals.close();
    done.abort();
  }
}
