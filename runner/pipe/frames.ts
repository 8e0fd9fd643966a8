import { KiB } from "../../protocol/limits.ts";

/** A frame is a type (1 byte), a channel (4), the payload's length (4) and the payload. */
export const frameTypes = { open: 1, data: 2, credit: 3, end: 4, close: 5, pulse: 6 } as const;
export type FrameType = keyof typeof frameTypes;

export interface Frame {
  type: FrameType;
  channel: number;
  payload: Buffer;
}

export const MAX_PAYLOAD_BYTES = 64 * KiB;
const HEADER_BYTES = 9;
const NOTHING = Buffer.alloc(0);
const typeByCode = new Map<number, FrameType>(
  Object.entries(frameTypes).map(([type, code]) => [code, type as FrameType]),
);

/** The peer sent something that no honest peer sends. */
export class Violation extends Error {}

export function encodeFrame(type: FrameType, channel: number, payload: Uint8Array = NOTHING): Buffer {
  const frame = Buffer.allocUnsafe(HEADER_BYTES + payload.length);
  frame.writeUInt8(frameTypes[type], 0);
  frame.writeUInt32BE(channel, 1);
  frame.writeUInt32BE(payload.length, 5);
  frame.set(payload, HEADER_BYTES);
  return frame;
}

/** Gives a function that takes bytes, split anywhere, and reports each whole frame. It throws on a bad header. */
export function frameDecoder(onFrame: (frame: Frame) => void): (chunk: Buffer) => void {
  const header = Buffer.alloc(HEADER_BYTES);
  let frame: Frame | undefined;
  let filled = 0;
  return (chunk) => {
    for (let offset = 0; offset < chunk.length; ) {
      const target = frame?.payload ?? header;
      const copied = chunk.copy(target, filled, offset);
      offset += copied;
      filled += copied;
      if (filled < target.length) return;
      filled = 0;
      if (!frame) {
        frame = emptyFrame(header);
        if (frame.payload.length > 0) continue;
      }
      onFrame(frame);
      frame = undefined;
    }
  };
}

function emptyFrame(header: Buffer): Frame {
  const type = typeByCode.get(header.readUInt8(0));
  const length = header.readUInt32BE(5);
  if (!type) throw new Violation("a frame of an unknown type");
  if (length > MAX_PAYLOAD_BYTES) throw new Violation(`a frame of ${length} bytes`);
  // Memory of its own: a slice of something larger would let one byte keep all of that alive.
  return { type, channel: header.readUInt32BE(1), payload: Buffer.allocUnsafeSlow(length) };
}
