import type { Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import type { Command } from "./command.ts";

/** A command that ends sooner shows nothing live: its result is about to arrive. */
const FIRST_MS = 50;
export const LIVE_INTERVAL_MS = 100;
export const LIVE_LENGTH = 4096;

/** Sends a running command's output in few, small pieces. When there is too much, the newest wins. */
export function streamLive(command: Command, download: Writable): void {
  const decoder = new StringDecoder();
  let pending = "";
  let timer: NodeJS.Timeout | undefined;
  let due = performance.now() + FIRST_MS;
  const flush = () => {
    timer = undefined;
    due = performance.now() + LIVE_INTERVAL_MS;
    if (download.writableNeedDrain) return;
    download.write(pending.length > LIVE_LENGTH ? `\n…\n${pending.slice(3 - LIVE_LENGTH)}` : pending);
    pending = "";
  };
  command.on("output", (chunk) => {
    pending = (pending + decoder.write(chunk.subarray(-4 * LIVE_LENGTH - 4))).slice(-LIVE_LENGTH - 1);
    timer ??= setTimeout(flush, Math.max(1, due - performance.now()));
  });
  command.once("end", () => clearTimeout(timer));
}
