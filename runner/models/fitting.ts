import { createHash } from "node:crypto";
import { protocolOf } from "../../protocol/models/presets.ts";
import type { ModelProtocol } from "../../protocol/settings.ts";
import type { Adapter, Complete, Target } from "./adapter.ts";
import { chatCompletions } from "./chat/adapter.ts";
import { remembered } from "./encoding.ts";
import { AttemptFailure } from "./errors.ts";
import { withJsonTools } from "./json-tools.ts";
import type { AssistantMessage, Message, ModelRequest } from "./model.ts";

const adapters: Record<ModelProtocol, () => Promise<Adapter>> = {
  chat: async () => chatCompletions,
  responses: async () => (await import("./responses/adapter.ts")).responses,
  anthropic: async () => (await import("./anthropic/adapter.ts")).anthropicMessages,
};

const NO_SUCH_PATH = [404, 405, 501];
const NO_RESPONSES =
  /(not supported|unsupported|not enabled).{0,40}responses api|responses api.{0,40}not (supported|enabled)/i;
const NO_TOOLS =
  /does not support (tools|function calling)|no endpoints found that support tool use|--enable-auto-tool-choice/i;
const NO_IMAGES =
  /(not support|no endpoints found that support) image|unknown variant .image_url|image_url is only supported/i;
const UNFIT_IMAGE =
  /image\.source\.base64|too much media|too many images|(could not|unable to) process (input )?image|not represent a valid image/i;
const NO_SUMMARIES = /must be verified to generate reasoning summaries/i;
const NO_REASONING = /encrypted content is not supported/i;
const STALE_REASONING =
  /invalid .?signature.? in .?thinking|encrypted content .{0,80}could not be (verified|decrypted)/i;

const withoutReasoning = remembered(({ text, tool_calls }: AssistantMessage): Message => {
  const calls = tool_calls.map(({ opaque: _, ...call }) => call);
  return { role: "assistant", text, reasoning: "", tool_calls: calls };
});

const imagesLeftOut = (why: string) =>
  remembered((message: Exclude<Message, AssistantMessage>): Message => {
    return { ...message, text: `${message.text}\n(An image is left out: ${why}.)`, images: [] };
  });
const withoutImages = imagesLeftOut("this model cannot read images");
const withoutRefusedImages = imagesLeftOut(
  "the provider refused this conversation's images as too many, too large or damaged. If you need it, read a copy of at most 2000 pixels a side",
);

/** Fits each request to what one model takes: first by its settings, and then by what its server refuses. */
export class Fitting {
  #protocol: ModelProtocol;
  #hasTools: boolean;
  #hasImages: boolean;
  #adapter: Promise<Complete> | undefined;
  /** Marks the reasoning that came from this model at this address, the only place that it goes back to. */
  readonly #origin: string;
  /** Some signatures cover all that came before them. The log says which are displaced, so each run drops the same. */
  #dropsDisplaced = false;
  /** Void for a cause that the log does not show, such as changed instructions. */
  readonly #stale = new WeakSet<object>();
  /** Left in the conversation, one image that is refused would fail every later request. */
  readonly #refusedImages = new WeakSet<object>();

  constructor(private target: Target) {
    const { provider, model, endpoint, settings } = target;
    this.#protocol = settings.protocol ?? protocolOf(provider, endpoint);
    this.#hasTools = settings.tools !== "json";
    this.#hasImages = settings.images !== false;
    this.#origin = createHash("sha256")
      .update(`${new URL(endpoint.base_url).origin} ${model}`)
      .digest("hex")
      .slice(0, 12);
  }

  /** One attempt. A request that was refused for its form cost nothing, and is sent again at once in another. */
  complete: Complete = async (request, maxOutputTokens) => {
    for (;;) {
      this.#adapter ??= adapters[this.#protocol]().then((adapter) => adapter(this.target));
      const adapter = await this.#adapter;
      request.signal.throwIfAborted();
      const messages = request.messages.map((message) => this.#fit(message));
      try {
        const reply = await (this.#hasTools ? adapter : withJsonTools(adapter))(
          { ...request, messages },
          maxOutputTokens,
        );
        const isMarked = reply.opaque || reply.tool_calls.some(({ opaque }) => opaque);
        return isMarked ? { ...reply, opaque: { ...reply.opaque, origin: this.#origin } } : reply;
      } catch (error) {
        if (!(error instanceof AttemptFailure && this.#learn(error, { ...request, messages }))) throw error;
      }
    }
  };

  #fit(message: Message): Message {
    if (message.role !== "assistant") {
      if (!message.images?.length) return message;
      if (!this.#hasImages) return withoutImages(message);
      return this.#refusedImages.has(message.images) ? withoutRefusedImages(message) : message;
    }
    const { opaque, displaced } = message;
    if (!opaque) return message;
    const isVoid = (displaced && this.#dropsDisplaced) || this.#stale.has(opaque);
    return isVoid || (opaque.origin ?? this.#origin) !== this.#origin ? withoutReasoning(message) : message;
  }

  /** Whether the refusal has shown another way to ask. Each way is taken once. */
  #learn({ status, message }: AttemptFailure, { messages, tools }: ModelRequest): boolean {
    if (status === undefined) return false;
    const signed = messages.flatMap((each) => (each.role === "assistant" && each.opaque ? [each] : []));
    if (this.#hasTools && tools.length > 0 && NO_TOOLS.test(message)) this.#hasTools = false;
    else if (this.#hasImages && NO_IMAGES.test(message)) this.#hasImages = false;
    else if (UNFIT_IMAGE.test(message)) return this.#dropImages(messages);
    else if (signed.length > 0 && STALE_REASONING.test(message)) this.#dropReasoning(signed);
    else if (this.target.reasons !== false && NO_REASONING.test(message)) {
      this.target = { ...this.target, reasons: false };
      this.#adapter = undefined;
    } else if (this.target.summarises !== false && NO_SUMMARIES.test(message)) {
      this.target = { ...this.target, summarises: false };
      this.#adapter = undefined;
    } else if (this.#protocol === "responses" && (NO_SUCH_PATH.includes(status) || NO_RESPONSES.test(message))) {
      this.#protocol = "chat";
      this.#adapter = undefined;
    } else return false;
    return true;
  }

  /** Few providers say which image is at fault. Those from before the latest reply go first, and then the new ones. */
  #dropImages(messages: ModelRequest["messages"]): boolean {
    const imagesIn = (some: typeof messages) =>
      some.flatMap((each) => (each.role !== "assistant" && each.images?.length ? [each.images] : []));
    const earlier = imagesIn(messages.slice(0, messages.findLastIndex(({ role }) => role === "assistant") + 1));
    const suspects = earlier.length > 0 ? earlier : imagesIn(messages);
    for (const images of suspects) this.#refusedImages.add(images);
    return suspects.length > 0;
  }

  #dropReasoning(signed: AssistantMessage[]): void {
    if (signed.some(({ displaced }) => displaced)) this.#dropsDisplaced = true;
    else for (const { opaque } of signed) if (opaque) this.#stale.add(opaque);
  }
}
