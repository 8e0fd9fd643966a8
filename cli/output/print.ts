import { once } from "node:events";
import type { Readable } from "node:stream";
import { spelledOut } from "../../protocol/active-text.ts";
import { columnsOf } from "./width.ts";

const inWorkflow = () => process.env.GITHUB_ACTIONS === "true";

/** Untrusted text in a form that a terminal or a workflow log shows and does not obey. */
export function inert(text: string): string {
  const shown = spelledOut(text);
  return inWorkflow() ? shown.replace(/^([^\S\n]*)::/gm, "$1\u200b::").replaceAll("##[", "#\u200b#[") : shown;
}

/** Not a variable of this module, since the files that the terminal loads later each have their own copy of it. */
const DIVERTED = Symbol.for("drydock.output");

type Diversion = ((text: string) => void) | undefined;

/** While the terminal interface has the screen, lines go through it. */
export const divertOutput = (to: Diversion) => void Reflect.set(process, DIVERTED, to);

function writeLine(stream: NodeJS.WriteStream, text: string): void {
  const diverted: Diversion = Reflect.get(process, DIVERTED);
  if (diverted) diverted(text);
  else stream.write(`${inert(text)}\n`);
}

/** A line of the command's result. */
export const print = (text: string) => writeLine(process.stdout, text);

/** A line about the command's progress. */
export const say = (text: string) => writeLine(process.stderr, text);

const said = new Set<string>();

/** For what is found again at each prompt of the terminal. */
export function sayOnce(text: string): void {
  if (!said.has(text)) say(text);
  said.add(text);
}

/** One line of JSON. The escapes leave its value as it was. */
export const jsonLine = (value: unknown) => `${spelledOut(JSON.stringify(value)).replaceAll("##[", "#\\u0023[")}\n`;

export const printJson = (value: unknown) => void process.stdout.write(jsonLine(value));

export function printTable(rows: string[][]): void {
  const cells = rows.map((row) => row.map((cell) => inert(cell).replace(/\s+/g, " ")));
  const width = (column: number) => cells.reduce((most, row) => Math.max(most, columnsOf(row[column] ?? "")), 0);
  const widths = (cells[0] ?? []).map((_cell, column) => width(column));
  for (const row of cells)
    print(
      row
        .map((cell, column) => cell + " ".repeat(Math.max(0, (widths[column] ?? 0) - columnsOf(cell))))
        .join("  ")
        .trimEnd(),
    );
}

/** Waits for a slow reader of stdout. False once the reader has gone. */
export async function drained(): Promise<boolean> {
  if (process.stdout.writableNeedDrain) await once(process.stdout, "drain").catch(() => {});
  return process.stdout.writable;
}

/** Bytes go to a file or a pipe as they are, and to a terminal as inert text. */
export async function printBytes(bytes: Readable): Promise<void> {
  if (process.stdout.isTTY) bytes.setEncoding("utf8");
  for await (const chunk of bytes) {
    process.stdout.write(typeof chunk === "string" ? inert(chunk) : chunk);
    if (!(await drained())) return;
  }
}
