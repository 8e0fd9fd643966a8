import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createMask, type Redactor, createRedactor as redactorOf } from "../../protocol/redaction/redactor.ts";

const createRedactor = (secrets: Record<string, string>) => redactorOf(Object.entries(secrets));
const seeded = { seed: 3, numRuns: 200 };
const KEY = 'sk-l1ve/9+"é x<y>?~~Zq';
const redactor = createRedactor({ KEY });
const cuts = fc.array(fc.nat(300), { maxLength: 20 });
const secrets = fc.string({ unit: "grapheme", minLength: 8, maxLength: 40 }).map((text) => `k${text}k`);

function cut<Data extends string | Buffer>(data: Data, at: number[]): Data[] {
  const edges = [0, ...at.map((index) => index % (data.length + 1)).sort((a, b) => a - b), data.length];
  return edges.slice(1).map((end, index) => data.slice(edges[index], end) as Data);
}

function inPieces(redactor: Redactor, pieces: string[]) {
  const deltas = redactor.deltas();
  return pieces.map((piece) => deltas.push(piece)).join("") + deltas.flush();
}

test.each([
  KEY,
  Buffer.from(KEY).toString("base64"),
  Buffer.from(KEY).toString("base64url"),
  encodeURIComponent(KEY),
  "sk-l1ve%2f9%2b%22%c3%a9%20x%3cy%3e%3f~~Zq",
  "sk-l1ve%2F9%2B%22%C3%A9+x%3Cy%3E%3F~~Zq",
  'sk-l1ve/9+\\"é x<y>?~~Zq',
  'sk-l1ve\\/9+\\"\\u00e9 x<y>?~~Zq',
  'sk-l1ve/9+\\"é x\\u003cy\\u003e?~~Zq',
])("redacts %s", (form) => {
  expect(redactor.text(`a ${form} b ${form}`)).toBe("a [redacted:KEY] b [redacted:KEY]");
});

test("redacts base64 that was broken into lines", () => {
  const long = "0123456789abcdefghij".repeat(5).slice(1);
  const printed = btoa(`${long}\n`).replace(/.{76}/g, "$&\n");
  expect(createRedactor({ LONG: `${long}\r\n` }).text(printed)).toBe("[redacted:LONG]Cg==");
});

test("holds back the last word, and more only if it could start a secret", () => {
  const deltas = redactor.deltas();
  expect(deltas.push("plain text")).toBe("plain ");
  expect(deltas.push(".\n")).toBe("text.\n");
  expect(deltas.push(KEY.slice(0, -8))).toBe("");
  expect(deltas.push(`${KEY.slice(-8)} sk`)).toBe("[redacted:KEY] ");
  expect(deltas.flush()).toBe("sk");
});

test("what is held back does not tell a right guess at a token's start from a wrong one", () => {
  const token = "ghp_0123456789abcdefghij";
  const before = fc.oneof(
    fc.string({ maxLength: 20 }),
    fc.nat(100).map((length) => "x".repeat(length)),
  );
  const property = fc.property(before, fc.integer({ min: 1, max: 23 }), (text, length) => {
    const shown = (guess: string) => createRedactor({ token }).deltas().push(`${text}${guess}`).length;
    expect(shown(token.slice(0, length))).toBe(shown(`${token.slice(0, length - 1)}!`));
  });
  fc.assert(property, seeded);
});

test("leaves short values alone, and takes all of a secret that contains another", () => {
  expect(createRedactor({ A: "none", B: "" }).text("none at all")).toBe("none at all");
  expect(createRedactor({ A: "12345678", B: "x12345678y" }).text("x12345678y x12345678")).toBe(
    "[redacted:B] x[redacted:A]",
  );
});

test("finds a secret inside base64 at any alignment", () => {
  const around = fc.uint8Array({ maxLength: 7 });
  const encodings = fc.constantFrom("base64" as const, "base64url" as const);
  const property = fc.property(secrets, around, around, encodings, (secret, before, after, encoding) => {
    const encoded = Buffer.concat([before, Buffer.from(secret), after]).toString(encoding);
    const left = createRedactor({ S: secret }).text(encoded).split("[redacted:S]");
    expect(left).toHaveLength(2);
    expect(left.join("").length).toBeLessThanOrEqual(((before.length + after.length) * 4) / 3 + 4);
  });
  fc.assert(property, seeded);
});

test("masks exactly what a plain search finds, however patterns overlap and the text is cut", () => {
  const word = (minLength: number, maxLength: number) =>
    fc.string({ unit: fc.constantFrom("a", "b"), minLength, maxLength, size: "max" });
  const property = fc.property(fc.array(word(2, 7), { maxLength: 4 }), word(0, 80), cuts, (patterns, text, at) => {
    const expected = [...text];
    for (let index = 0; index < text.length; index++) {
      for (const pattern of patterns)
        if (text.startsWith(pattern, index)) expected.fill("*", index, index + pattern.length);
    }
    expect(inPieces(createMask(patterns), cut(text, at))).toBe(expected.join(""));
    const overlapping = createRedactor(Object.fromEntries(patterns.map((part, name) => [name, part.repeat(4)])));
    expect(inPieces(overlapping, cut(text, at))).toBe(overlapping.text(text));
  });
  fc.assert(property, { ...seeded, numRuns: 1000 });
});

test("bytes around a secret pass unchanged, wherever the chunks end", async () => {
  const property = fc.asyncProperty(secrets, fc.uint8Array(), cuts, async (secret, noise, at) => {
    const around = (text: string) => Buffer.concat([noise, Buffer.from(` ${text} `), noise]);
    const stream = Readable.from(cut(around(secret), at)).pipe(createRedactor({ S: secret }).bytes());
    expect(await buffer(stream)).toEqual(around("[redacted:S]"));
  });
  fc.assert(property, seeded);
});

test("never cuts a character in two", () => {
  const deltas = createRedactor({ S: "😀 is the secret" }).deltas();
  expect([deltas.push("a😀"), deltas.push("😁"), deltas.flush()]).toEqual(["a", "😀😁", ""]);
});

test("gets through a long run of near misses, one character at a time", () => {
  const text = "a".repeat(200_000);
  const redacted = inPieces(createRedactor({ S: `${"a".repeat(4000)}b` }), [...text, "b"]);
  expect(redacted).toBe(`${text.slice(4000)}[redacted:S]`);
});
