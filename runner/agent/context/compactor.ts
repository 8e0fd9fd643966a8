import type { RunnerEvent } from "../../../protocol/events.ts";
import { noUsage } from "../../../protocol/summary.ts";
import { isContextOverflow } from "../../models/errors.ts";
import type { Message, Model, ModelRequest, SizedModel } from "../../models/model.ts";
import { RunEnded } from "../run-ended.ts";
import { briefing } from "./briefing.ts";
import { type Shrinking, shrink, startOfLast } from "./shrink.ts";
import { BYTES_PER_TOKEN, estimate, estimateFixed } from "./size.ts";
import { summarise } from "./summarise.ts";
import { underWay, type Work } from "./under-way.ts";

/** Shares of the room that a request has for its messages. */
const share = { recentSteps: 0.25, newestStep: 0.55, afterClearing: 0.6, prompts: 0.15, notes: 0.15 };
const LEAST_ROOM_TOKENS = 1000;
const MOST_NOTES_BYTES = 16_000;
const REPLY_TOKENS = 16_384;
const OVERFLOWS = 5;
/** Only sizes the summary that a user asks for, when nothing says how large the context is. */
const ASSUMED_TOKENS = 100_000;

const NO_REPLY = { for_user: true, text: "", reasoning: "", tool_calls: [], usage: noUsage, truncated: false };

type Input = Pick<ModelRequest, "system" | "tools" | "signal">;

export interface CompactorParts {
  work: Work;
  model: SizedModel;
  summariser(): SizedModel;
  emit(event: RunnerEvent): void;
}

/** What a request may hold, leaving room for the reply. */
function inputLimit({ contextTokens, maxOutputTokens }: SizedModel): number {
  if (!contextTokens) return Number.POSITIVE_INFINITY;
  const reply = maxOutputTokens
    ? Math.min(maxOutputTokens, contextTokens / 3)
    : Math.min(REPLY_TOKENS, contextTokens / 5);
  return Math.floor((contextTokens - reply) * 0.95);
}

/** The newest steps that stay as they are. The model has not read the very newest, so it may be larger, or cut. */
function recentSteps(history: readonly Message[], room: number): Shrinking {
  let kept_steps = 0;
  let tokens = 0;
  for (const message of history.toReversed()) {
    tokens += estimate([message]);
    if (tokens > room * (kept_steps ? share.recentSteps : share.newestStep)) break;
    if (message.role === "assistant") kept_steps++;
  }
  if (kept_steps) return { kept_steps };
  const newest = history.slice(startOfLast(history, 1));
  const outputs = newest.filter(({ role }) => role === "tool").length;
  const left = room * share.newestStep - estimate(shrink(newest, { kept_steps: 1, output_bytes: 0 }));
  if (!outputs || left <= 0) return { kept_steps: 0 };
  return { kept_steps: 1, output_bytes: Math.floor((left * BYTES_PER_TOKEN) / outputs) };
}

/** A model whose requests are made to fit its context. Each change is an event, so a takeover sends the same bytes. */
export class Compactor implements Model {
  /** What the provider's refusals have shown to be too much. */
  private learntLimit = Number.POSITIVE_INFINITY;

  constructor(private readonly parts: CompactorParts) {}

  async respond(request: ModelRequest) {
    const { model } = this.parts;
    const { conversation } = this.parts.work;
    // A prompt that arrives meanwhile waits for the next step, as the caller has counted it unread.
    const unread = request.messages.slice(conversation.history.length);
    const { compaction } = conversation;
    if (compaction) {
      const isAllThatWasAsked = conversation.request().sawSeq === compaction.seq;
      await this.summariseAll(request, compaction.focus);
      if (isAllThatWasAsked) return NO_REPLY;
    }
    for (let overflows = 0; ; overflows++) {
      if (this.tokensOf(request, [...conversation.history, ...unread]) > this.limit)
        await this.makeRoom(request, unread);
      const messages = [...conversation.history, ...unread];
      try {
        return await model.respond({ ...request, messages });
      } catch (error) {
        if (!isContextOverflow(error) || !conversation.history.length || overflows === OVERFLOWS) throw error;
        this.learntLimit = Math.floor(this.tokensOf(request, messages) * 0.75);
      }
    }
  }

  private async summariseAll(input: Input, focus: string): Promise<void> {
    if (!this.parts.work.conversation.history.some(({ role }) => role === "assistant")) return;
    const room = Number.isFinite(this.limit) ? this.roomFor(input, []) : ASSUMED_TOKENS;
    await this.replaceOlder(input, { kept_steps: 0 }, room, focus);
  }

  private get limit(): number {
    return Math.min(inputLimit(this.parts.model), this.learntLimit);
  }

  /** The provider's own count as far as it goes, and an estimate of what came since. */
  private tokensOf(input: Input, messages: readonly Message[]): number {
    const { counted } = this.parts.work.conversation;
    return (counted?.tokens ?? estimateFixed(input)) + estimate(messages.slice(counted?.messages));
  }

  /** In estimated tokens, corrected if the provider counts more than we estimate. */
  private roomFor(input: Input, unread: readonly Message[]): number {
    const { model } = this.parts;
    const { conversation } = this.parts.work;
    const fixed = estimateFixed(input);
    const correction = Math.max(
      1,
      this.tokensOf(input, conversation.history) / (fixed + estimate(conversation.history)),
    );
    const room = this.limit / correction - fixed - estimate(unread);
    if (room >= LEAST_ROOM_TOKENS) return room;
    throw new RunEnded(
      "model_error",
      `The instructions and tools (about ${fixed} tokens) and the prompt (about ${estimate(unread)}) leave no room in the ${this.limit} tokens that a request to ${model.name} can hold. Choose a model with a larger context, or start a new session with a shorter prompt or AGENTS.md.`,
    );
  }

  private async makeRoom(input: Input, unread: readonly Message[]): Promise<void> {
    const { emit } = this.parts;
    const { conversation } = this.parts.work;
    const { history } = conversation;
    // With nothing to shrink, the provider judges: an estimate may be too high.
    if (!history.length) return;
    const room = this.roomFor(input, unread);
    const recent = recentSteps(history, room);
    if (estimate(shrink(history, recent)) > room * share.afterClearing)
      return this.replaceOlder(input, recent, room, "");
    emit({ type: "compacted", ...recent, tokens_before: this.tokensOf(input, history) });
  }

  private async replaceOlder(input: Input, recent: Shrinking, room: number, focus: string): Promise<void> {
    const { emit } = this.parts;
    const { conversation } = this.parts.work;
    const { history } = conversation;
    const start = startOfLast(history, recent.kept_steps);
    const kept = new Set(history.slice(start));
    const model = this.parts.summariser();
    const modelsRoom = Number.isFinite(inputLimit(model)) ? inputLimit(model) : room;
    emit({ type: "progress", text: "Summarising the conversation" });
    const notes = await summarise({
      model,
      messages: history.slice(0, start),
      focus,
      notesBytes: Math.min(MOST_NOTES_BYTES, Math.min(room, modelsRoom) * share.notes * BYTES_PER_TOKEN),
      pieceBytes: modelsRoom * (1 - 2 * share.notes) * BYTES_PER_TOKEN,
      signal: input.signal,
      onEvent: (event) => event.type === "model_retry" && emit(event),
    });
    const prompts = conversation.prompts.filter((prompt) => !kept.has(prompt)).map(({ text }) => text);
    const summary = briefing({
      prompts,
      underWay: underWay(this.parts.work),
      notes,
      bytes: room * share.prompts * BYTES_PER_TOKEN,
    });
    emit({ type: "compacted", ...recent, summary, tokens_before: this.tokensOf(input, history) });
  }
}
