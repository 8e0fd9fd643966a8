import { PassThrough } from "node:stream";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { expect, test } from "vitest";
import { screenFilter } from "../../cli/remote/screen-filter.ts";
import { LINK_WINDOW_BYTES, Link } from "../../protocol/link.ts";

/** Two ends whose relay, by `fates`, delivers a packet twice, or loses it and makes its receiver connect again. */
function linked(fates: string[]) {
  const inboxes = [0, 1].map(() => new PassThrough({ objectMode: true }));
  return inboxes.map((inbox, side) => {
    const peer = inboxes[1 - side];
    return new Link({
      listen: () => inbox,
      async send(packet) {
        await nextTurn();
        const fate = fates.shift();
        if (fate === "twice") peer.write(packet);
        peer.write(fate === "lost" ? { notice: "connected" } : packet);
      },
    });
  });
}

test("a link gives each byte once and in order, whatever is lost or repeated", async () => {
  const sizes = fc.array(fc.integer({ min: 1, max: 700_000 }), { minLength: 1, maxLength: 5 });
  const fates = fc.array(fc.constantFrom("once", "twice", "lost"), { maxLength: 30 });
  const property = fc.asyncProperty(sizes, sizes, fates, async (one, other, fates) => {
    const ends = linked([...fates]);
    const exchanges = [one, other].map(async (lengths, side) => {
      const chunks = lengths.map((length, index) => Buffer.alloc(length, `${side} ${index} of a pattern`));
      const sent = Buffer.concat(chunks);
      for (const chunk of chunks) ends[side].write(chunk);
      let received = Buffer.alloc(0);
      for await (const chunk of ends[1 - side].iterator({ destroyOnReturn: false })) {
        received = Buffer.concat([received, chunk]);
        if (received.length >= sent.length) break;
      }
      expect(received.equals(sent)).toBe(true);
    });
    await Promise.all(exchanges).finally(() => ends.map((end) => end.destroy()));
  });
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("a link that hears nothing sends one window and no more", async () => {
  let sent = 0;
  const link = new Link({
    listen: () => new PassThrough({ objectMode: true }),
    send: async ({ data }) => (sent += Buffer.from(data, "base64").length),
  });
  expect(link.write(Buffer.alloc(3 * LINK_WINDOW_BYTES))).toBe(false);
  await nextTurn();
  expect(sent).toBe(LINK_WINDOW_BYTES);
  link.destroy();
});

test("a sandbox may draw on the screen, but starts no string sequence, however it is spelt or split", () => {
  const drawn = "\x1b[1;31m红\x1b[m\r\n\x1b(B\x1b[?1049h\x07";
  expect(screenFilter()(`\x1b]0;title\x07${drawn}\x1bP+q\x1b\\!`)).toBe(`${drawn}!`);
  const pieces = fc.array(fc.constantFrom("\x1b", "]", "P", "_", "\\", "\x07", "\n", "\x9d", "\x7f", "é", "[", "a"));
  const property = fc.property(pieces, (pieces) => {
    const shown = pieces.map(screenFilter()).join("");
    expect(shown).toBe(screenFilter()(pieces.join("")));
    // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what is looked for
    expect(shown).not.toMatch(/\x9d|\x1b(?![[\\a])/);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
