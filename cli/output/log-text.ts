import type { Client } from "../../protocol/client.ts";
import type { StreamEvent } from "../../protocol/events.ts";
import { readLog } from "../../protocol/history.ts";
import { KiB } from "../../protocol/limits.ts";
import type { Session } from "../../protocol/sessions.ts";
import { transcribe } from "../../protocol/transcript.ts";
import { drained, inert, jsonLine } from "./print.ts";

const PIECE_LENGTH = 64 * KiB;

/** A file is as inert as the terminal's text, since it will be shown in one. */
export const eventText = (event: StreamEvent, json: boolean) => (json ? jsonLine(event) : inert(transcribe(event)));

/** The log so far, in pieces of many events: a write for each would cost more than reading it does. */
export async function* logText(client: Client, { id, last_seq }: Session, json: boolean, heading = "") {
  let piece = heading;
  for await (const event of readLog(client, id, { through: last_seq })) {
    piece += eventText(event, json);
    if (piece.length < PIECE_LENGTH) continue;
    yield piece;
    piece = "";
  }
  yield piece;
}

/** False once the reader has gone. */
export async function printPieces(pieces: AsyncIterable<string> | string[]): Promise<boolean> {
  for await (const piece of pieces) {
    process.stdout.write(piece);
    if (!(await drained())) return false;
  }
  return true;
}
