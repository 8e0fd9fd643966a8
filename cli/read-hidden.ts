import { once } from "node:events";
import { createInterface } from "node:readline";
import { Writable } from "node:stream";
import { KiB } from "../protocol/limits.ts";
import { UsageError } from "./exit.ts";
import { say } from "./output/print.ts";
import { readStdin } from "./read-stdin.ts";

/** All of a pipe or a file, or one line from the terminal that is not shown as it is typed. */
export async function readHidden(question: string): Promise<string> {
  if (!process.stdin.isTTY) return readStdin(64 * KiB, "The input is too long for a secret. Give the value alone.");

  const nowhere = new Writable({ write: (_chunk, _encoding, done) => done() });
  const terminal = createInterface({ input: process.stdin, output: nowhere, terminal: true, historySize: 0 });
  process.stderr.write(question);
  const lines: string[] = [];
  // The other lines of a paste come at once. They must not be dropped, or left for the shell.
  terminal.on("line", (line) => {
    if (lines.push(line) === 1) setTimeout(() => terminal.close(), 50);
  });
  await once(terminal, "close");
  say("");
  if (lines.length === 0) throw new UsageError("Nothing was entered, so nothing has changed.");
  return [...lines, terminal.line].join("\n");
}
