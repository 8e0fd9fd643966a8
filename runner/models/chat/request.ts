import type { ToolCall } from "../../../protocol/events.ts";
import { estimateTokens } from "../adapter.ts";
import type { Message, ModelRequest, ToolSchema } from "../model.ts";
import { MessageOpaque } from "./chunk.ts";

/** What an image costs has little to do with its size in bytes. */
const TOKENS_PER_IMAGE = 1500;
const QUOTED_ARGUMENT_CHARS = 1000;

interface Encoded {
  /** JSON with a leading comma, or nothing for a message that is left out. */
  json: Buffer;
  /** A user message that carries a tool result's images, which a tool message cannot. */
  images?: Buffer;
  tokens: number;
}

/** One lone surrogate would get this request, and every later one, rejected. */
const stringify = (value: unknown) =>
  JSON.stringify(value, (_, field) => (typeof field === "string" ? field.toWellFormed() : field));

const listItem = (value: unknown) => Buffer.from(`,${stringify(value)}`);

/** Providers parse the arguments of past calls, and reject a history in which they are not an object. */
function replayedArguments(text: string): string {
  try {
    const value: unknown = JSON.parse(text);
    if (value?.constructor === Object) return /\\ud[89a-f]/i.test(text) ? stringify(value) : text;
  } catch {}
  return stringify({ invalid_arguments: text.slice(0, QUOTED_ARGUMENT_CHARS) });
}

const wireCall = ({ id, name, arguments: text, opaque }: ToolCall) => ({
  ...opaque,
  id,
  type: "function",
  function: {
    ...Object(opaque?.function),
    name: name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed",
    arguments: replayedArguments(text),
  },
});

function wireAssistant({ text, reasoning, tool_calls, opaque }: Extract<Message, { role: "assistant" }>) {
  if (!text.trim() && tool_calls.length === 0) return undefined;
  const { reasoning_in, fields } = MessageOpaque.catch({}).parse(opaque);
  const thought = { type: "thinking", thinking: [{ type: "text", text: reasoning }] };
  const replayed = reasoning_in === "content" ? [thought, ...(text ? [{ type: "text", text }] : [])] : reasoning;
  return {
    ...fields,
    role: "assistant",
    content: text.trim() ? text : null,
    ...(reasoning_in && { [reasoning_in]: replayed }),
    ...(tool_calls.length > 0 && { tool_calls: tool_calls.map(wireCall) }),
  };
}

function wireMessage(message: Message) {
  switch (message.role) {
    case "user":
      return { role: "user", content: message.text };
    case "assistant":
      return wireAssistant(message);
    case "tool":
      return { role: "tool", tool_call_id: message.call_id, content: message.text || "(no output)" };
  }
}

function encodeMessage(message: Message): Encoded {
  const wire = wireMessage(message);
  const json = wire ? listItem(wire) : Buffer.alloc(0);
  const tokens = estimateTokens(json.length);
  if (message.role === "assistant" || !message.images?.length) return { json, tokens };
  const content = [
    { type: "text", text: message.role === "user" ? message.text : `Images from tool call ${message.call_id}:` },
    ...message.images.map(({ media_type, base64 }) => ({
      type: "image_url",
      image_url: { url: `data:${media_type};base64,${base64}` },
    })),
  ];
  const images = listItem({ role: "user", content });
  const parts = message.role === "user" ? { json: images } : { json, images };
  return { ...parts, tokens: tokens + message.images.length * TOKENS_PER_IMAGE };
}

function remembered<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    const value = known.get(key) ?? compute(key);
    known.set(key, value);
    return value;
  };
}

const encodedMessage = remembered(encodeMessage);
const encodedTool = remembered(({ name, description, parameters }: ToolSchema) =>
  stringify({ type: "function", function: { name, description, parameters } }),
);

/** Only `ending`, the fields that vary, follows the messages, so each body begins with the one before it. */
export function encodeRequest(model: string, { system, messages, tools }: ModelRequest, ending: string) {
  const head = Buffer.from(
    `{"model":${stringify(model)},"stream":true,"stream_options":{"include_usage":true},` +
      (tools.length > 0 ? `"tools":[${tools.map(encodedTool).join(",")}],` : "") +
      `"messages":[${stringify({ role: "system", content: system })}`,
  );
  const parts: Buffer[] = [head];
  let estimatedTokens = estimateTokens(head.length);
  // Nothing may come between the results of one reply's calls, so their images wait for the last.
  const waiting: Buffer[] = [];
  for (const message of messages) {
    const { json, images, tokens } = encodedMessage(message);
    if (message.role !== "tool" && waiting.length > 0) parts.push(...waiting.splice(0));
    parts.push(json);
    if (images) waiting.push(images);
    estimatedTokens += tokens;
  }
  parts.push(...waiting, Buffer.from(`]${ending}}`));
  return { body: Buffer.concat(parts), estimatedTokens };
}
