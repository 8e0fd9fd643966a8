import fc from "fast-check";
import { expect, test } from "vitest";
import { findMatches, type Search, type Span, tolerances } from "../../runner/toolbox/files/text/match.ts";
import { regionOf } from "../../runner/toolbox/files/text/region.ts";

function matches(text: Buffer, needle: Buffer, search: Search) {
  const spans: Span[] = [];
  findMatches(text, needle, search, (span) => spans.push(span) < 0);
  return spans;
}

test("an edit looks only at the lines around its rarest word, and at none if a word is missing", () => {
  const text = Buffer.from(Array.from({ length: 1000 }, (_, line) => `let n${line} = 0;\n`).join(""));
  const region = (needle: string) => {
    const { start, end } = regionOf(text, Buffer.from(needle));
    return text.toString("utf8", start, end);
  };
  expect(region("let n700 = 0;")).toBe("let n700 = 0;\n");
  expect(region("n700 = 0;\nlet")).toBe("let n699 = 0;\nlet n700 = 0;\nlet n701 = 0;\n");
  expect(region("const n700")).toBe("");
  expect(region(" = ")).toBe(text.toString());
});

test("the region holds the matches of the whole text, at every tolerance", () => {
  const piece = fc.constantFrom(..."abcdefg", "\n", "\n", "\n", "\r\n", "\r", " ", "\t", "\u00a0", "'", "\u2019");
  const pieces = fc.array(piece, { minLength: 10, maxLength: 60 });
  let found = 0;
  const property = fc.property(pieces, fc.nat(50), fc.nat(8), fc.nat(8), piece, (all, from, length, at, added) => {
    const text = Buffer.from(all.join(""));
    const taken = all.slice(from % all.length).slice(0, length + 1);
    for (const needle of [taken, taken.toSpliced(at, 0, added)].map((each) => Buffer.from(each.join("")))) {
      const { start, end } = regionOf(text, needle);
      for (const tolerance of tolerances) {
        const whole = matches(text, needle, { tolerance });
        found += whole.length;
        expect(matches(text.subarray(0, end), needle, { tolerance, from: start })).toEqual(whole);
      }
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
  expect(found).toBeGreaterThan(1000);
});
