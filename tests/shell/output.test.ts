import fc from "fast-check";
import { expect, test } from "vitest";
import { EDGE_BYTES, Ends } from "../../runner/toolbox/shell/output.ts";

const unit = fc.array(fc.constantFrom("a", "é", "北", "😀"), { minLength: 1 }).map((parts) => parts.join(""));

test("an excerpt is the true beginning and end, cut between characters, and counts what it drops", () => {
  const bytes = fc.oneof(fc.nat(100_000), fc.integer({ min: 2 * EDGE_BYTES - 9, max: 2 * EDGE_BYTES + 19 }));
  const property = fc.property(unit, bytes, fc.integer({ min: 500, max: 70_000 }), (part, length, size) => {
    const whole = part.repeat(length / Buffer.byteLength(part));
    const encoded = Buffer.from(whole);
    const ends = new Ends();
    for (let at = 0; at < encoded.length; at += size) ends.add(encoded.subarray(at, at + size));
    const { head, dropped, tail } = ends.take(true);
    expect([whole.startsWith(head), whole.endsWith(tail)]).toEqual([true, true]);
    expect(Buffer.byteLength(head + tail) + dropped).toBe(encoded.length);
    expect(encoded.length - dropped).toBeLessThanOrEqual(2 * EDGE_BYTES);
    expect(encoded.length - dropped).toBeGreaterThanOrEqual(Math.min(encoded.length, 2 * EDGE_BYTES - 6));
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("reading in between never splits a character", () => {
  const property = fc.property(unit, fc.integer({ min: 1, max: 7 }), (whole, size) => {
    const encoded = Buffer.from(whole);
    const ends = new Ends();
    let read = "";
    for (let at = 0; at < encoded.length; at += size) {
      ends.add(encoded.subarray(at, at + size));
      read += ends.take(false).head;
    }
    expect(read).toBe(whole);
  });
  fc.assert(property, { seed: 1 });
});
