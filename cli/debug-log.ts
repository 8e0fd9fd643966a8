import { subscribe } from "node:diagnostics_channel";
import { openSync, writeSync } from "node:fs";
import type { Command } from "commander";
import manifest from "../package.json" with { type: "json" };
import { messageOf } from "../protocol/errors.ts";
import { timings } from "../protocol/timings.ts";
import { UsageError } from "./exit.ts";

const nameOf = (command: Command): string =>
  command.parent ? `${nameOf(command.parent)} ${command.name()}` : command.name();

const rounded = (_key: string, value: unknown) => (typeof value === "number" ? Math.round(value * 10) / 10 : value);

/** Appends a line of JSON for each timing, at once, so that the log of a command that is killed is whole. */
export function startDebugLog(path: string, command: Command): void {
  let file: number;
  try {
    file = openSync(path, "a", 0o600);
  } catch (error) {
    throw new UsageError(`The debug log cannot be written (${messageOf(error)}). Name another file.`);
  }
  const write = (entry: unknown) => {
    try {
      writeSync(file, `${JSON.stringify({ ms: performance.now(), ...Object(entry) }, rounded)}\n`);
    } catch {
      // A full disk must not cost the user their run.
    }
  };
  const { version: node, platform, arch } = process;
  const at = new Date(performance.timeOrigin);
  write({ kind: "start", command: nameOf(command), at, version: manifest.version, node, platform, arch });
  subscribe(timings.name, write);
  process.on("exit", (code) => write({ kind: "exit", code }));
}
