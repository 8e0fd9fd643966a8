import { EventEmitter } from "node:events";
import type { PassThrough } from "node:stream";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { LIVE_LENGTH, streamLive } from "../../runner/toolbox/shell/live.ts";
import { bash } from "../../runner/tools/shell/bash.ts";

beforeEach(() => void vi.useFakeTimers());
afterEach(() => void vi.useRealTimers());

function watched() {
  const command = new EventEmitter();
  const sent: string[] = [];
  streamLive(command as any, { write: (text: string) => sent.push(text) } as any);
  return { command, sent };
}

test("a command that ends at once shows nothing live", () => {
  const { command, sent } = watched();
  command.emit("output", Buffer.from("quick"));
  vi.advanceTimersByTime(49);
  command.emit("end");
  vi.runAllTimers();
  expect(sent).toEqual([]);
});

test("a flood is shown as its newest part", () => {
  const { command, sent } = watched();
  command.emit("output", Buffer.from(`${"old ".repeat(20_000)}newest`));
  vi.advanceTimersByTime(50);
  expect(sent).toEqual([expect.stringMatching(/^\n…\n.*old newest$/)]);
  expect(sent[0]).toHaveLength(LIVE_LENGTH);
});

test("a toolbox cannot flood the session with events", async () => {
  const events: any[] = [];
  const call = async (_name: string, _input: unknown, _result: unknown, { download }: { download: PassThrough }) => {
    for (let count = 0; count < 1000; count++) download.write("x".repeat(10_000));
    return { head: "", dropped: 0, tail: "", file: null, ending: null };
  };
  await bash.run({ command: "" }, { sandbox: { call }, emit: (event: unknown) => events.push(event) } as any);
  expect(events.map(({ text }) => text.length)).toEqual(Array(20).fill(LIVE_LENGTH));
});
