import type { Client } from "../../protocol/client.ts";
import { isKind } from "../../protocol/errors.ts";
import type { Usage } from "../../protocol/events.ts";
import type { Job } from "../../protocol/jobs.ts";
import type { RunState } from "../../protocol/run.ts";
import { AttemptFailure } from "../models/errors.ts";
import type { Message, Model, ModelRequest } from "../models/model.ts";
import { RunEnded } from "./run-ended.ts";

const OUTPUT_TOKENS = 16_384;
/** What a provider's template may add around a message, a tool call, and the request and its tools. */
const TOKENS_PER_MESSAGE = 32;
const TOKENS_PER_CALL = 64;
const TOKENS_PER_REQUEST = 1024;
/** An image is counted by its pixels, at rates that differ a hundredfold between models. */
const TOKENS_PER_IMAGE = 50_000;

type Input = Pick<ModelRequest, "system" | "messages" | "tools">;

export interface Answered {
  input: Input;
  usage: Usage;
}

const bytesOf = (value: unknown) => Buffer.byteLength(JSON.stringify(value));

function boundMessage(message: Message): number {
  if (message.role === "assistant") {
    return TOKENS_PER_MESSAGE + bytesOf(message) + message.tool_calls.length * TOKENS_PER_CALL;
  }
  const { images = [], ...rest } = message;
  return TOKENS_PER_MESSAGE + bytesOf(rest) + images.length * TOKENS_PER_IMAGE;
}

const isStartOf = <Item>(start: readonly Item[], whole: readonly Item[]) =>
  start.every((item, index) => item === whole[index]);

/** No token is shorter than a byte. What the provider has counted before is taken at its count. */
export function boundInput({ system, messages, tools }: Input, last: Answered | undefined): number {
  const extended = last?.input.system === system && last.input.tools === tools;
  const known = extended && isStartOf(last.input.messages, messages) ? last : undefined;
  // Reasoning that was hidden from us may be put back by the provider.
  const start = known
    ? known.usage.input_tokens + known.usage.reasoning_tokens
    : TOKENS_PER_REQUEST + bytesOf([system, tools]);
  return messages.slice(known?.input.messages.length).reduce((sum, message) => sum + boundMessage(message), start);
}

/** A gateway gives these for a request that the model behind it may have worked on. */
const GATEWAY_STATUSES = [408, 502, 504, 524];

/** Whether the provider is known to have done no work. */
function wasTurnedAway(error: unknown): boolean {
  if (!(error instanceof AttemptFailure)) return false;
  if (error.status !== undefined) return !GATEWAY_STATUSES.includes(error.status);
  return error.kind === "unreachable" || error.kind === "untrusted_certificate";
}

export interface BudgetParts {
  job: Pick<Job, "session_id" | "budgeted">;
  client: Client;
  run: Pick<RunState, "budgetChanges">;
  log: { emit(event: { type: "progress"; text: string }): void; durable(): Promise<void> };
  maxOutputTokens: number | undefined;
}

/** Reserves the most that each attempt can cost before it is made. While no budget applies, it asks nothing. */
export function withBudget(model: Model, { job, client, run, log, maxOutputTokens }: BudgetParts): Model {
  const session = job.session_id;
  let unlimitedAt = job.budgeted ? undefined : 0;
  let attempt = 0;
  let last: Answered | undefined;

  async function reserve(request: ModelRequest): Promise<number | undefined> {
    const changes = run.budgetChanges;
    // Storing the last reply is what settles its reservation.
    await log.durable();
    const body = {
      attempt: ++attempt,
      input_tokens: boundInput(request, last),
      output_tokens: maxOutputTokens ?? OUTPUT_TOKENS,
    };
    for (;;) {
      const reply = await client
        .call("POST /v1/jobs/{session}/reserve", { session, body, signal: request.signal })
        .catch((error) => Promise.reject(isKind(error, "over_budget") ? new RunEnded("budget", error.message) : error));
      if (reply.status === "granted") return reply.output_tokens;
      if (reply.status === "unlimited") break;
      log.emit({ type: "progress", text: "Waiting for other sessions' model calls, which share this budget" });
    }
    unlimitedAt = changes;
    return undefined;
  }

  return {
    async respond(request) {
      const reply = await model.respond({
        ...request,
        async aroundAttempt(send) {
          const outputTokens = unlimitedAt === run.budgetChanges ? undefined : await reserve(request);
          try {
            return await send(outputTokens);
          } catch (error) {
            if (outputTokens !== undefined) {
              const body = { attempt, may_be_billed: !wasTurnedAway(error) };
              await client.call("POST /v1/jobs/{session}/unreserve", { session, body, signal: request.signal });
            }
            throw error;
          }
        },
      });
      last = { input: request, usage: reply.usage };
      return reply;
    },
  };
}
