import { get, type IncomingMessage } from "node:http";
import type { RunnerEvent, StreamEvent } from "../../protocol/events.ts";
import type { NewPrompt, NewSession } from "../../protocol/sessions.ts";
import { noUsage } from "../../protocol/summary.ts";
import type { TestPlane } from "../support/control-plane.ts";

export const notice = (text: string): RunnerEvent => ({ type: "notice", text });
export const delta = (text: string): RunnerEvent => ({ type: "text_delta", text });
export const said = (saw_seq: number, input_tokens = 0): RunnerEvent => ({
  type: "assistant_message",
  saw_seq,
  text: "done",
  reasoning: "",
  tool_calls: [],
  usage: { ...noUsage, input_tokens },
});
export const finished = (status: "finished" | "failed" | "cancelled" = "finished"): RunnerEvent => ({
  type: "run_finished",
  status,
  reason: "answered",
  final_text: "done",
  changed_files: [],
  artifacts: [],
});
export const refused = (kind: string) => ({ kind });

export async function submit(plane: TestPlane, prompt: Partial<NewPrompt> = {}, rest: Partial<NewSession> = {}) {
  const body: NewSession = { workspace: { kind: "empty" }, prompt: { text: "Fix it", ...prompt }, ...rest };
  return (await plane.admin.call("POST /v1/sessions", { body })).session_id;
}

export const prompt = (plane: TestPlane, session: string, body: Partial<NewPrompt> = {}) =>
  plane.admin.call("POST /v1/sessions/{session}/prompts", { session, body: { text: "And this", ...body } });
export const cancel = (plane: TestPlane, session: string, reason?: string) =>
  plane.admin.call("POST /v1/sessions/{session}/cancel", { session, body: { reason } });
export const read = (plane: TestPlane, session: string) => plane.admin.call("GET /v1/sessions/{session}", { session });
export const logOf = async (plane: TestPlane, session: string) =>
  (await plane.admin.call("GET /v1/sessions/{session}/events", { session })).events as any[];
export const typesOf = async (plane: TestPlane, session: string) =>
  (await logOf(plane, session)).map((event) => event.type);

export type Leased = Awaited<ReturnType<typeof claim>>;

export async function claim(plane: TestPlane, signal?: AbortSignal) {
  const { id } = await plane.runner.call("POST /v1/runners", { body: { name: "runner-1", slots: 1 } });
  const job = (await plane.runner.call("POST /v1/runners/{runner}/claim", { runner: id, signal })).job!;
  const session = job.session_id;
  const client = plane.as(job.token);
  let batches = 0;
  const send = (batch: number, events: RunnerEvent[], through = client) =>
    through.call("POST /v1/jobs/{session}/events", { session, body: { batch, events } });
  return {
    job,
    session,
    client,
    send,
    append: (...events: RunnerEvent[]) => send(++batches, events),
    release: () => client.call("POST /v1/jobs/{session}/release", { session }),
    heartbeat: () => client.call("POST /v1/jobs/{session}/heartbeat", { session }),
  };
}

export async function startJob(plane: TestPlane, first: Partial<NewPrompt> = {}, rest: Partial<NewSession> = {}) {
  await submit(plane, first, rest);
  return claim(plane);
}

export const watch = (plane: TestPlane, session: string, after = 0) =>
  plane.admin.with({ patienceMs: 30_000 }).follow("GET /v1/sessions/{session}/stream", { session, query: { after } });

/** Reads up to and including the next event of `type`, and leaves the stream open. */
export async function until(stream: AsyncGenerator<StreamEvent>, type: string): Promise<any[]> {
  const events: StreamEvent[] = [];
  while (events.at(-1)?.type !== type) events.push((await stream.next()).value);
  return events;
}

/** Resolves once the server has taken the stream on. */
export function openStream(plane: TestPlane, path: string, token: string, headers: Record<string, string> = {}) {
  return new Promise<IncomingMessage>((resolve, reject) => {
    const options = { agent: false, headers: { authorization: `Bearer ${token}`, ...headers } };
    get(plane.url + path, options, (reply) => resolve(reply.on("error", () => {}))).on("error", reject);
  });
}

export const openJobStream = (plane: TestPlane, { session, job }: Leased) =>
  openStream(plane, `/v1/jobs/${session}/stream`, job.token);
