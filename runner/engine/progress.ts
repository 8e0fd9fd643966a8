import { createInterface } from "node:readline";
import { oneLine } from "../../protocol/shorten.ts";

/** Takes one line for a person who is waiting. */
export type OnProgress = (line: string) => void;

interface EngineMessage {
  id?: string;
  status?: string;
  stream?: string;
  progressDetail?: { current?: number; total?: number };
  error?: string;
  errorDetail?: { message?: string };
}

/** The messages of a pull, build or import. The engine answers 200 at once, and reports a failure among them. */
export async function* engineMessages(input: NodeJS.ReadableStream): AsyncGenerator<EngineMessage> {
  for await (const line of createInterface({ input, crlfDelay: Number.POSITIVE_INFINITY })) {
    if (!line) continue;
    const message: EngineMessage = JSON.parse(line);
    const failure = message.errorDetail?.message ?? message.error;
    if (failure) throw new Error(failure);
    yield message;
  }
}

/** Drops the lines that follow another too closely. */
export function throttled(onProgress: OnProgress, milliseconds = 2000): OnProgress {
  let last = performance.now();
  return (line) => {
    if (performance.now() - last < milliseconds) return;
    last = performance.now();
    onProgress(line);
  };
}

/** Makes text from a registry or a build fit to show as one line. */
export const printableLine = (text: string) => oneLine(text.replace(/\p{Cc}/gu, " "));
