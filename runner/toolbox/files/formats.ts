import type { Image } from "../../../protocol/events.ts";

interface ImageFormat {
  type: Image["media_type"];
  start: RegExp;
  /** A provider refuses a whole request over one image that was cut short. */
  isWhole(bytes: Buffer): boolean;
}

const images: ImageFormat[] = [
  { type: "image/png", start: /^\x89PNG\r\n/, isWhole: (bytes) => bytes.includes("IEND") },
  { type: "image/jpeg", start: /^\xff\xd8\xff/, isWhole: (bytes) => bytes.includes("ffd9", 0, "hex") },
  { type: "image/gif", start: /^GIF8[79]a/, isWhole: (bytes) => bytes.at(-1) === 0x3b && bytes.at(-2) === 0 },
  { type: "image/webp", start: /^RIFF.{4}WEBP/s, isWhole: (bytes) => bytes.length >= bytes.readUInt32LE(4) + 8 },
];

const binaries: [start: string, name: string][] = [
  ["%PDF-", "a PDF document"],
  ["\x7fELF", "an ELF program or library"],
  ["PK\x03\x04", "a zip archive"],
  ["\x1f\x8b", "gzip data"],
  ["SQLite format 3\0", "an SQLite database"],
  ["\xff\xfe", "UTF-16 text"],
  ["\xfe\xff", "UTF-16 text"],
];

const signature = (head: Buffer) => head.toString("latin1", 0, 16);

export const imageFormat = (head: Buffer) => images.find(({ start }) => start.test(signature(head)));

export const binaryFormat = (head: Buffer) => binaries.find(([start]) => signature(head).startsWith(start))?.[1];
