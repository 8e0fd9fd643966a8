import fc from "fast-check";
import { expect, it } from "vitest";
import { payloadReader, toPayloads } from "../../control-plane/store/notifications.ts";

const text = fc.tuple(fc.string({ unit: "binary" }), fc.nat(3000)).map(([unit, times]) => unit.repeat(times));
const entry = fc.record({ type: fc.constant("text_delta" as const), seq: fc.nat(), json: text });
const news = fc.record({
  session: fc.string(),
  entries: fc.array(entry, { maxLength: 3 }),
  epoch: fc.nat(),
  job: fc.constant(null),
});

it("carries any news in distinct payloads that NOTIFY accepts", () => {
  const read = payloadReader();
  fc.assert(
    fc.property(fc.array(news, { maxLength: 3 }), (sent) => {
      const payloads = toPayloads(sent);
      expect(Math.max(...payloads.map((payload) => Buffer.byteLength(payload)))).toBeLessThan(8000);
      expect(new Set(payloads).size).toBe(payloads.length);
      expect(payloads.flatMap(read)).toEqual(sent);
    }),
    { seed: 1, numRuns: 50 },
  );
});
