import fc from "fast-check";
import { expect, test } from "vitest";
import { demultiplexer } from "../../runner/sandbox/docker/attach.ts";

test("the engine's frames are separated wherever a read ends", () => {
  const frames = fc.array(fc.tuple(fc.constantFrom(1, 2), fc.uint8Array({ maxLength: 300, size: "max" })));
  const property = fc.property(frames, fc.integer({ min: 1, max: 40 }), (sent, size) => {
    const wire = Buffer.concat(
      sent.flatMap(([stream, bytes]) => [Buffer.from([stream, 0, 0, 0, 0, 0, bytes.length >> 8, bytes.length]), bytes]),
    );
    const received: number[][] = [];
    const feed = demultiplexer((stream, bytes) => received.push(...[...bytes].map((byte) => [stream, byte])));
    for (let at = 0; at < wire.length; at += size) feed(wire.subarray(at, at + size));
    expect(received).toEqual(sent.flatMap(([stream, bytes]) => [...bytes].map((byte) => [stream, byte])));
  });
  fc.assert(property, { seed: 1 });
});
