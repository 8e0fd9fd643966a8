import type { Image } from "../../protocol/events.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import { mendedJson } from "../../protocol/storage.ts";

/** What an image costs has little to do with its size in bytes. */
export const TOKENS_PER_IMAGE = 1500;
export const NO_OUTPUT = "(no output)";
const QUOTED_ARGUMENT_CHARS = 1000;

/** One lone surrogate would get this request, and every later one, rejected. */
export const stringify = (value: unknown) => mendedJson(value, (text) => text.toWellFormed());

export const listItem = (value: unknown) => Buffer.from(`,${stringify(value)}`);

/** The fields that are set, each with a leading comma. */
export function moreFields(fields: object): string {
  const inner = stringify(fields).slice(1, -1);
  return inner && `,${inner}`;
}

/** Providers parse the arguments of past calls, and reject a history in which they are not an object. */
export function replayedArguments(text: string): string {
  try {
    const value: unknown = JSON.parse(text);
    if (value?.constructor === Object) return /\\ud[89a-f]/i.test(text) ? stringify(value) : text;
  } catch {}
  return stringify({ invalid_arguments: text.slice(0, QUOTED_ARGUMENT_CHARS) });
}

export const replayedName = (name: string) => name.replace(/[^\w-]/g, "_").slice(0, 64) || "unnamed";

/** Another provider's ids may be too long, or hold characters that this one refuses. */
export const replayedId = (id: string) => (/^[\w-]{1,64}$/.test(id) ? id : sha256Of(id).slice(0, 32));

export const dataUrl = ({ media_type, base64 }: Image) => `data:${media_type};base64,${base64}`;

export function remembered<Key extends object, Value>(compute: (key: Key) => Value): (key: Key) => Value {
  const known = new WeakMap<Key, Value>();
  return (key) => {
    const value = known.get(key) ?? compute(key);
    known.set(key, value);
    return value;
  };
}
