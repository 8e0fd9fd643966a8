import { isStored } from "../../protocol/storage.ts";
import type { News } from "./database.ts";

/** NOTIFY refuses a payload of 8,000 bytes. */
const PIECE_LENGTH = 7900;
/** Every replica receives every payload, so only those with a listener read a larger event, from the table. */
const LARGEST_SENT = 16_384;

/** Each piece starts with how many follow it. That also stops PostgreSQL from merging two equal pieces. */
export function toPayloads(news: News[]): string[] {
  const slim = news.map((item) => ({
    ...item,
    entries: item.entries.map(({ type, seq, json = "" }) =>
      isStored[type] && json.length > LARGEST_SENT ? { type, seq } : { type, seq, json },
    ),
  }));
  const text = Buffer.from(JSON.stringify(slim)).toString("base64");
  const count = Math.ceil(text.length / PIECE_LENGTH);
  return Array.from(
    { length: count },
    (_, index) => `${count - 1 - index} ${text.slice(index * PIECE_LENGTH, (index + 1) * PIECE_LENGTH)}`,
  );
}

/** The payloads of one transaction arrive together and in order. */
export function payloadReader(): (payload: string) => News[] {
  const pieces: string[] = [];
  return (payload) => {
    const [following, piece = ""] = payload.split(" ");
    pieces.push(piece);
    return following === "0" ? JSON.parse(Buffer.from(pieces.splice(0).join(""), "base64").toString()) : [];
  };
}
