import type { Usage } from "../../../protocol/events.ts";
import type { Completion } from "../adapter.ts";
import { AttemptFailure } from "../errors.ts";
import type { ModelRequest } from "../model.ts";
import { parseChunk, StreamedReply } from "../streamed-reply.ts";
import { CallsBuilder } from "./calls.ts";
import {
  Chunk,
  type ChunkUsage,
  type Delta,
  type MessageOpaque,
  type ReasoningDetail,
  signatureFields,
} from "./chunk.ts";

// Gemini gives reasons of its own, alone or as in "function_call_filter: MALFORMED_FUNCTION_CALL".
const FAILED_FINISH = /^(error|insufficient_system_resource|network_error)$|malformed_function_call$/i;
const FILTERED_FINISH = /^(content_filter|sensitive|safety|recitation|blocklist|prohibited_content|spii)\b/i;

/** Folds the chunks of one stream into a reply. */
export class ReplyBuilder {
  readonly #reply: StreamedReply;
  readonly #calls = new CallsBuilder();
  readonly #details: ReasoningDetail[] = [];
  readonly #opaque: MessageOpaque = {};
  #usage: ChunkUsage;
  #finishReason = "";

  constructor(onEvent: ModelRequest["onEvent"]) {
    this.#reply = new StreamedReply(onEvent);
  }

  add(payload: unknown): void {
    const chunk = parseChunk(Chunk, payload);
    const choice = chunk.choices?.[0];
    this.#usage = chunk.usage ?? choice?.usage ?? this.#usage;
    this.#finishReason = choice?.finish_reason || this.#finishReason;
    if (choice?.delta) this.#addDelta(choice.delta);
    this.#reply.count(0);
  }

  finish(estimatedInputTokens: number): Completion {
    const finishReason = this.#finishReason;
    if (!finishReason) throw new AttemptFailure("broken_stream", "the stream ended with no finish reason");
    if (FAILED_FINISH.test(finishReason)) throw new AttemptFailure("server_error", `finish reason ${finishReason}`);
    if (finishReason === "model_context_window_exceeded")
      throw new AttemptFailure("context_overflow", `finish reason ${finishReason}`);
    if (this.#details.length > 0) this.#keep("reasoning_details", this.#details);
    const reply = this.#reply.finish(this.#calls.finish(), usageOf(this.#usage), estimatedInputTokens);
    if (FILTERED_FINISH.test(finishReason)) throw AttemptFailure.withheld(`finish reason ${finishReason}`, reply.usage);
    return {
      ...reply,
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
      if (text) this.#reply.text.add(text);
    }
    if (delta.refusal) this.#reply.text.add(delta.refusal);
    for (const call of delta.tool_calls ?? []) this.#reply.count(this.#calls.add(call));
    for (const detail of delta.reasoning_details ?? []) this.#addDetail(detail);
    for (const field of signatureFields) {
      if (delta[field] == null) continue;
      this.#reply.count(JSON.stringify(delta[field]).length);
      this.#keep(field, delta[field]);
    }
  }

  #think(source: MessageOpaque["reasoning_in"], text: string): void {
    this.#opaque.reasoning_in ??= source;
    this.#reply.reasoning.add(text);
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
      this.#reply.count(JSON.stringify([piece, signature]).length);
    } else {
      this.#details.push(detail);
      this.#reply.count(JSON.stringify(detail).length);
    }
  }
}

function usageOf(reported: ChunkUsage): Usage {
  const input = reported?.prompt_tokens ?? 0;
  // Some providers count reasoning in the total alone.
  const output = Math.max(reported?.completion_tokens ?? 0, input && (reported?.total_tokens ?? 0) - input);
  return {
    input_tokens: input,
    output_tokens: output,
    cached_tokens: Math.max(
      reported?.prompt_tokens_details?.cached_tokens ?? 0,
      reported?.prompt_cache_hit_tokens ?? 0,
      reported?.cached_tokens ?? 0,
    ),
    cache_write_tokens: reported?.prompt_tokens_details?.cache_write_tokens,
    reasoning_tokens: reported?.completion_tokens_details?.reasoning_tokens ?? 0,
  };
}
