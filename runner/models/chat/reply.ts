import { z } from "zod";
import type { Usage } from "../../../protocol/events.ts";
import { MiB } from "../../../protocol/limits.ts";
import { type Completion, estimateTokens } from "../adapter.ts";
import { AttemptFailure, type ModelErrorKind } from "../errors.ts";
import type { ModelRequest } from "../model.ts";
import { CallsBuilder } from "./calls.ts";
import {
  Chunk,
  type ChunkUsage,
  type Delta,
  type MessageOpaque,
  type ReasoningDetail,
  signatureFields,
} from "./chunk.ts";

const MAX_REPLY_CHARS = 4 * MiB;

const failedFinishes = new Map<string, ModelErrorKind>([
  ["content_filter", "filtered"],
  ["error", "server_error"],
  ["insufficient_system_resource", "server_error"],
]);

/** Collects text and passes it on, holding back the first half of a surrogate pair until the second arrives. */
class StreamedText {
  whole = "";
  #held = "";

  constructor(readonly emit: (text: string) => void) {}

  add(piece: string): void {
    this.whole += piece;
    const text = this.#held + piece;
    const end = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.length - 1 : text.length;
    this.#held = text.slice(end);
    if (end > 0) this.emit(text.slice(0, end).toWellFormed());
  }
}

/** Folds the chunks of one stream into a reply. */
export class ReplyBuilder {
  readonly #text: StreamedText;
  readonly #reasoning: StreamedText;
  readonly #calls = new CallsBuilder();
  readonly #details: ReasoningDetail[] = [];
  readonly #opaque: MessageOpaque = {};
  #usage: ChunkUsage;
  #finishReason = "";
  #otherChars = 0;

  constructor(onEvent: ModelRequest["onEvent"]) {
    this.#text = new StreamedText((text) => onEvent({ type: "text_delta", text }));
    this.#reasoning = new StreamedText((text) => onEvent({ type: "reasoning_delta", text }));
  }

  add(payload: unknown): void {
    const { data: chunk, error } = Chunk.safeParse(payload);
    if (error) throw new AttemptFailure("broken_stream", `malformed chunk: ${z.prettifyError(error)}`);
    const choice = chunk.choices?.[0];
    this.#usage = chunk.usage ?? choice?.usage ?? this.#usage;
    this.#finishReason = choice?.finish_reason || this.#finishReason;
    if (choice?.delta) this.#addDelta(choice.delta);
    if (this.#text.whole.length + this.#reasoning.whole.length + this.#otherChars > MAX_REPLY_CHARS) {
      throw new AttemptFailure("too_large", `${MAX_REPLY_CHARS} characters`);
    }
  }

  finish(estimatedInputTokens: number): Completion {
    const finishReason = this.#finishReason;
    if (!finishReason) throw new AttemptFailure("broken_stream", "the stream ended with no finish reason");
    const failure = failedFinishes.get(finishReason);
    if (failure) throw new AttemptFailure(failure, `finish reason ${finishReason}`);
    if (this.#details.length > 0) this.#keep("reasoning_details", this.#details);
    const text = this.#text.whole.toWellFormed();
    const reasoning = this.#reasoning.whole.toWellFormed();
    const tool_calls = this.#calls.finish();
    const written = [text, reasoning, ...tool_calls.flatMap((call) => [call.name, call.arguments])];
    const bytes = written.reduce((sum, part) => sum + Buffer.byteLength(part), 0);
    return {
      text,
      reasoning,
      tool_calls,
      usage: usageOf(this.#usage, estimatedInputTokens, estimateTokens(bytes)),
      ...(Object.keys(this.#opaque).length > 0 && { opaque: this.#opaque }),
      truncated: finishReason === "length" || finishReason === "model_length",
      finishReason,
    };
  }

  #addDelta(delta: Delta): void {
    // Servers that send both fields send the same text twice.
    if (typeof delta.reasoning_content === "string") {
      this.#think("reasoning_content", delta.reasoning_content || (delta.reasoning ?? ""));
    } else if (delta.reasoning) this.#think("reasoning", delta.reasoning);

    const parts = typeof delta.content === "string" ? [{ text: delta.content, thinking: null }] : (delta.content ?? []);
    for (const { text, thinking } of parts) {
      if (typeof thinking === "string") this.#think("content", thinking);
      else for (const thought of thinking ?? []) this.#think("content", thought.text ?? "");
      if (text) this.#text.add(text);
    }
    if (delta.refusal) this.#text.add(delta.refusal);
    for (const call of delta.tool_calls ?? []) this.#otherChars += this.#calls.add(call);
    for (const detail of delta.reasoning_details ?? []) this.#addDetail(detail);
    for (const field of signatureFields) {
      if (delta[field] == null) continue;
      this.#otherChars += JSON.stringify(delta[field]).length;
      this.#keep(field, delta[field]);
    }
  }

  #think(source: MessageOpaque["reasoning_in"], text: string): void {
    this.#opaque.reasoning_in ??= source;
    this.#reasoning.add(text);
  }

  #keep(field: string, value: unknown): void {
    this.#opaque.fields = { ...this.#opaque.fields, [field]: value };
  }

  /** A block of reasoning arrives in pieces, and its signature covers the whole. */
  #addDetail(detail: ReasoningDetail): void {
    const last = this.#details.at(-1);
    const field = detail.type === "reasoning.summary" ? "summary" : "text";
    const streamed = detail.type === `reasoning.${field}`;
    if (streamed && last && last.type === detail.type && last.index === detail.index && !last.signature) {
      const { [field]: piece, signature } = detail;
      last[field] = (last[field] ?? "") + (piece ?? "");
      if (signature) last.signature = signature;
      this.#otherChars += JSON.stringify([piece, signature]).length;
    } else {
      this.#details.push(detail);
      this.#otherChars += JSON.stringify(detail).length;
    }
  }
}

function usageOf(reported: ChunkUsage, estimatedInput: number, estimatedOutput: number): Usage {
  const input = reported?.prompt_tokens ?? 0;
  // Some providers count reasoning in the total alone.
  const output = Math.max(reported?.completion_tokens ?? 0, input && (reported?.total_tokens ?? 0) - input);
  return {
    input_tokens: input || estimatedInput,
    output_tokens: output || estimatedOutput,
    cached_tokens: reported?.prompt_tokens_details?.cached_tokens ?? 0,
    reasoning_tokens: reported?.completion_tokens_details?.reasoning_tokens ?? 0,
  };
}
