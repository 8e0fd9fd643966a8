import { once } from "node:events";
import { PassThrough, Readable, Transform, Writable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { call } from "../../runner/pipe/call.ts";
import { type Channel, WINDOW_BYTES } from "../../runner/pipe/channel.ts";
import { encodeFrame, frameTypes, MAX_PAYLOAD_BYTES, Violation } from "../../runner/pipe/frames.ts";
import { MAX_MESSAGE_BYTES } from "../../runner/pipe/messages.ts";
import { MAX_CHANNELS, Pipe, type PipeOptions } from "../../runner/pipe/pipe.ts";
import { serveCalls } from "../../runner/pipe/serve.ts";
import { onPulse } from "../../runner/toolbox/pulse.ts";
import { removeTree } from "../../runner/toolbox/workspace/disk.ts";
import { scratch, writeFiles } from "../support/agent.ts";

/** Passes bytes on in pieces of the given sizes, and counts the writes it gets. */
function wire(sizes = [Number.POSITIVE_INFINITY]) {
  let turn = 0;
  const stream = new Transform({
    readableObjectMode: true,
    transform(chunk, _encoding, done) {
      stream.writes++;
      for (let at = 0; at < chunk.length; turn++) {
        const size = sizes[turn % sizes.length]!;
        this.push(chunk.subarray(at, at + size));
        at += size;
      }
      done();
    },
  }) as Transform & { writes: number };
  stream.writes = 0;
  return stream;
}

function pair(onChannel: PipeOptions["onChannel"], sizes?: number[]) {
  const [down, up] = [wire(sizes), wire(sizes)];
  const closed: Error[] = [];
  const onClose = (reason: Error) => closed.push(reason);
  const runner = new Pipe({ input: up, output: down, side: "runner", onChannel, onClose });
  const toolbox = new Pipe({ input: down, output: up, side: "toolbox", onChannel, onClose });
  return { runner, toolbox, down, up, closed };
}

/** A runner's end whose peer is the test. */
function victim(output: Writable = new PassThrough().resume()) {
  const input = new PassThrough();
  const closed: Error[] = [];
  const channels: Channel[] = [];
  const onChannel = (channel: Channel) => channels.push(channel);
  const pipe = new Pipe({ input, output, side: "runner", onChannel, onClose: (reason) => closed.push(reason) });
  const send = async (...frames: Uint8Array[]) => {
    input.write(Buffer.concat(frames));
    await nextTurn();
  };
  return { pipe, send, closed, channels };
}

async function readAll(stream: Readable) {
  const chunks: Buffer[] = [];
  await once(
    stream.on("data", (chunk) => chunks.push(chunk)),
    "end",
  );
  return Buffer.concat(chunks);
}

const echo = (channel: Channel) => void channel.pipe(channel);
const credit = (amount: number) => Buffer.from(amount.toString(16).padStart(8, "0"), "hex");
function* endless() {
  for (;;) yield Buffer.alloc(MAX_PAYLOAD_BYTES);
}

describe("channels", () => {
  test("carry their own bytes both ways, from either side, however the stream is split", async () => {
    const writes = fc.array(fc.tuple(fc.uint8Array({ minLength: 1 }), fc.constantFrom(0, 1, 300, 70_000, 300_000)), {
      maxLength: 3,
    });
    const streams = fc.array(fc.tuple(fc.boolean(), writes), { maxLength: 4 });
    const sizes = fc.array(fc.integer({ min: 1, max: 12 })).map((small) => [...small, 40_001]);
    const property = fc.asyncProperty(streams, sizes, async (plans, splits) => {
      const { runner, toolbox, closed } = pair(echo, splits);
      const transfers = plans.map(async ([fromRunner, plan]) => {
        const chunks = plan.map(([pattern, length]) => Buffer.alloc(length, pattern));
        const channel = (fromRunner ? runner : toolbox).open("echo");
        Readable.from(chunks).pipe(channel);
        expect((await readAll(channel)).equals(Buffer.concat(chunks))).toBe(true);
      });
      await Promise.all(transfers);
      expect(closed).toEqual([]);
    });
    await fc.assert(property, { seed: 1, numRuns: 60 });
  });

  test("stay open one way after the other has ended", async () => {
    const { runner } = pair(async (channel) => channel.end(`got ${await readAll(channel)}`));
    expect(String(await readAll(runner.open("").end("all")))).toBe("got all");
  });

  test("an abort fails the other end, and only that channel", async () => {
    const { runner } = pair((channel, label) => (label === "abort" ? channel.destroy() : echo(channel)));
    const other = runner.open("echo");
    await expect(readAll(runner.open("abort"))).rejects.toThrow("aborted");
    expect(String(await readAll(other.end("fine")))).toBe("fine");
  });

  test("a writer is stopped when its reader has answered and gone", async () => {
    const { runner } = pair((channel) => channel.end("enough", () => channel.destroy()));
    const channel = runner.open("");
    const writing = expect(pipeline(endless(), channel)).rejects.toThrow();
    expect(String(await readAll(channel))).toBe("enough");
    await writing;
  });

  test("give their places back", async () => {
    const { runner, toolbox, closed } = pair(echo);
    for (let round = 0; round < 2 * MAX_CHANNELS; round++) {
      for (const side of [runner, toolbox]) {
        side.open("").destroy();
        await readAll(side.open("").end("x"));
      }
    }
    expect(closed).toEqual([]);
  });
});

describe("calls", () => {
  const served = (answer: Parameters<typeof serveCalls>[0]) => pair(serveCalls(answer));
  const request = (input: unknown = null) => ({ name: "any", input });

  test("take one write each way", async () => {
    const { runner, down, up } = served(async ({ input }) => input);
    for (let number = 0; number < 5; number++) {
      expect(await call(runner, request(number), { download: new PassThrough().resume() })).toBe(number);
      await nextTurn();
    }
    expect([down.writes, up.writes]).toEqual([5, 5]);
  });

  test("move an upload and a download", async () => {
    const { runner } = served((_, { upload, download }) => pipeline(upload, download));
    const bytes = Buffer.alloc(5 * WINDOW_BYTES, "abcdefg");
    const download = new PassThrough();
    const [received] = await Promise.all([
      readAll(download),
      call(runner, request(), { upload: Readable.from([bytes]), download }),
    ]);
    expect(received.equals(bytes)).toBe(true);
  });

  test("go on beside a download that nobody reads, which is held to its window", async () => {
    const { runner } = served(async ({ input }, { download }) => input ?? pipeline(endless(), download));
    const cancel = new AbortController();
    const stalled = call(runner, request(), { download: new PassThrough(), signal: cancel.signal });
    for (let number = 0; number < 50; number++) expect(await call(runner, request(number), {})).toBe(number);
    expect(runner.bytesReceived).toBeGreaterThan(WINDOW_BYTES);
    expect(runner.bytesReceived).toBeLessThan(2 * WINDOW_BYTES);
    cancel.abort(new Error("enough"));
    await expect(stalled).rejects.toThrow("enough");
  });

  test("return though the upload was not read", async () => {
    const { runner } = served(async () => "done");
    const upload = Readable.from(endless());
    expect(await call(runner, request(), { upload })).toBe("done");
    expect(upload.destroyed).toBe(true);
  });

  test.each(["cancel", "upload", "download"])("a failing %s fails the call and aborts the operation", async (kind) => {
    const operation = new PassThrough();
    const { runner } = served(async (_, { signal, download }) => {
      download.write("started");
      operation.end(String(await once(signal, "abort")));
    });
    const [cancel, upload, download] = [new AbortController(), new PassThrough(), new PassThrough()];
    const calling = call(runner, request(), { signal: cancel.signal, upload, download });
    await once(download, "data");
    if (kind === "cancel") cancel.abort(new Error("broken"));
    else (kind === "upload" ? upload : download).destroy(new Error("broken"));
    await expect(calling).rejects.toThrow("broken");
    await readAll(operation);
  });

  test("a 5 MiB image fits in a result; what does not fit fails that call alone", async () => {
    const { runner, closed } = served(async ({ input }) => "x".repeat(input as number));
    expect(await call(runner, request(7 << 20), {})).toHaveLength(7 << 20);
    await expect(call(runner, request(MAX_MESSAGE_BYTES), {})).rejects.toThrow("smaller parts");
    await expect(call(runner, request("x".repeat(MAX_MESSAGE_BYTES)), {})).rejects.toThrow("smaller parts");
    expect(closed).toEqual([]);
  });
});

describe("a hostile peer", () => {
  const open = encodeFrame("open", 2);
  const times = (count: number, frame: (index: number) => Buffer) => Array.from({ length: count }, (_, i) => frame(i));

  test.each([
    ["an unknown type", [Buffer.from("plain text on stdout")]],
    ["a frame of 4294967295 bytes", [Buffer.from([frameTypes.data, 0, 0, 0, 2, 255, 255, 255, 255])]],
    ["not open", [encodeFrame("data", 2, Buffer.from("x"))]],
    ["not free", [open, open]],
    ["not free", [encodeFrame("open", 1)]],
    ["too many channels", times(MAX_CHANNELS + 1, (index) => encodeFrame("open", 2 * index + 2))],
    ["credit for", [open, ...times(5, () => encodeFrame("data", 2, Buffer.alloc(MAX_PAYLOAD_BYTES)))]],
    ["credit for", [open, ...times(3000, () => encodeFrame("data", 2, Buffer.from("x")))]],
    ["never sent", [open, encodeFrame("credit", 2, credit(1))]],
    ["malformed credit", [open, encodeFrame("credit", 2)]],
    ["after the end", [open, encodeFrame("end", 2), encodeFrame("data", 2, Buffer.from("x"))]],
  ])("is cut off for: %s", async (reason, frames) => {
    const { send, closed } = victim();
    await send(...frames);
    expect(closed).toEqual([expect.any(Violation)]);
    expect(closed[0]!.message).toContain(reason);
  });

  test("is cut off when it gives credit and does not read", async () => {
    const { pipe, send, closed } = victim(new Writable({ write() {} }));
    const channel = pipe.open("");
    for (let round = 0; round <= MAX_CHANNELS + 2 && closed.length === 0; round++) {
      channel.write(Buffer.alloc(WINDOW_BYTES));
      await send(encodeFrame("credit", 1, credit(WINDOW_BYTES)));
    }
    expect(closed[0]?.message).toContain("without reading");
  });

  test.each([
    ["not JSON", () => ["{"]],
    ["wrong shape", () => ['{"error":1}']],
    ["too large", endless],
  ])("is cut off for a reply that is %s", async (reason, reply) => {
    const { runner, closed } = pair((channel) => Readable.from(reply()).pipe(channel.resume()));
    await expect(call(runner, { name: "any", input: null }, {})).rejects.toThrow(reason);
    expect(closed[0]).toBeInstanceOf(Violation);
  });

  test("can cause nothing but a violation, whatever it sends", async () => {
    const types = fc.constantFrom(...(Object.keys(frameTypes) as (keyof typeof frameTypes)[]));
    const frame = fc.tuple(types, fc.nat(4), fc.uint8Array({ maxLength: 5 })).map((parts) => encodeFrame(...parts));
    const pieces = fc.array(fc.oneof({ arbitrary: frame, weight: 8 }, { arbitrary: fc.uint8Array(), weight: 1 }));
    const property = fc.asyncProperty(pieces, async (sent) => {
      const { pipe, send, closed, channels } = victim();
      channels.push(pipe.open(""), pipe.open(""));
      for (const piece of [open, ...sent]) if (closed.length === 0) await send(piece);
      if (closed.length === 0) return;
      expect(closed).toEqual([expect.any(Violation)]);
      expect(channels.filter((channel) => !channel.destroyed)).toEqual([]);
    });
    await fc.assert(property, { seed: 1, numRuns: 500 });
  });
});

test("a walk of the disk that never yields is still heard by the runner", async () => {
  const { runner, toolbox, up, closed } = pair(() => {});
  const root = scratch("walk");
  writeFiles(root, { a: "", b: "", c: "" });
  let clock = performance.now();
  const slowDisk = vi.spyOn(performance, "now").mockImplementation(() => (clock += 1001));
  onPulse(() => toolbox.pulse());
  removeTree(root);
  slowDisk.mockRestore();
  onPulse(() => {});
  expect(up.writes).toBeGreaterThanOrEqual(3);
  await nextTurn();
  expect([runner.bytesReceived, closed]).toEqual([up.writes * encodeFrame("pulse", 0).length, []]);
});
