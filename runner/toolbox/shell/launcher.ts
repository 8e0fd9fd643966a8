import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { accessSync, closeSync, constants, writeFileSync } from "node:fs";
import { Socket } from "node:net";
import { constants as os } from "node:os";
import { basename, isAbsolute, join } from "node:path";
import type { Readable, Writable } from "node:stream";
import { singleQuoted } from "../../../protocol/shell-words.ts";
import { OsPipes } from "./os-pipes.ts";
import type { Family } from "./processes.ts";

// The command arrives as one line on descriptor 3, since an argument holds only 128 KiB. $1 is a newline.
const WAIT_FOR_COMMAND = 'IFS= read -r _command <&3 || exit; exec 3<&-; eval "$_command"; set --; eval "$_command"';
const quote = (text: string) => singleQuoted(text).replaceAll("\n", `'"$1"'`);

export interface Exit {
  code: number | null;
  signal: string | null;
}

/** A started shell that waits for its one command. */
export interface Shell extends Family {
  /** Standard output and standard error, in the order they were written. */
  output: Socket;
  /** Standard error, if it was asked for apart from `output`. */
  errors: Readable | null;
  input: Writable | undefined;
  exited: Promise<Exit>;
  readonly alive: boolean;
  run(command: string, cwd: string): void;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function findShell(searchPath: string): string | undefined {
  const folders = [...searchPath.split(":").filter(isAbsolute), "/bin", "/usr/bin"];
  return ["bash", "sh"].flatMap((name) => folders.map((folder) => join(folder, name))).find(isExecutable);
}

const signalNames = new Map(
  Object.entries(os.signals)
    .map(([name, number]) => [number, name])
    .reverse() as [number, string][],
);

/** A shell reports a child that a signal killed as 128 plus the signal's number. */
const exitOf = (code: number | null, signal: string | null): Exit => ({
  code,
  signal: signal ?? signalNames.get((code ?? 0) - 128) ?? null,
});

export class Launcher {
  readonly #pipes: OsPipes;
  readonly #blockBytes: number;
  #blocks: number;

  constructor(
    private readonly program: string,
    maxFileBytes: number,
  ) {
    this.#pipes = new OsPipes(program);
    this.#blockBytes = basename(program) === "bash" ? 1024 : 512;
    this.#blocks = maxFileBytes / this.#blockBytes;
  }

  async start(env: Record<string, string>, withInput: boolean, errorsApart = false): Promise<Shell> {
    const outputPipe = await this.#pipes.open();
    const output = new Socket({ fd: outputPipe.reader, writable: false });
    output.on("error", () => {}).on("close", () => outputPipe.release(output.readableEnded));
    let input: Socket | undefined;
    const childEnds = [outputPipe.writer];
    try {
      if (withInput) {
        const inputPipe = await this.#pipes.open();
        inputPipe.release(false);
        childEnds.push(inputPipe.reader);
        input = new Socket({ fd: inputPipe.writer, readable: false }).on("error", () => {});
      }
      const name = basename(this.program);
      const child = spawn(this.program, ["-c", WAIT_FOR_COMMAND, name, "\n"], {
        argv0: name,
        env,
        detached: true,
        stdio: [childEnds[1] ?? "ignore", outputPipe.writer, errorsApart ? "pipe" : outputPipe.writer, "pipe"],
      });
      await once(child, "spawn");
      return this.#shellOf(child, output, input);
    } catch (error) {
      output.destroy();
      input?.destroy();
      throw error;
    } finally {
      for (const descriptor of childEnds) closeSync(descriptor);
    }
  }

  #shellOf(child: ChildProcess, output: Socket, input: Socket | undefined): Shell {
    // When memory runs out, the kernel should pick a command and not the toolbox.
    writeFileSync(`/proc/${child.pid}/oom_score_adj`, "1000");
    const commands = (child.stdio[3] as Socket).on("error", () => {});
    const blocks = ++this.#blocks;
    return {
      session: Number(child.pid),
      fileSizeLimit: blocks * this.#blockBytes,
      output,
      errors: child.stderr,
      input,
      exited: new Promise((resolve) => child.on("exit", (code, signal) => resolve(exitOf(code, signal)))),
      get alive() {
        return child.exitCode === null && child.signalCode === null;
      },
      run(command, cwd) {
        commands.end(`ulimit -c 0; ulimit -f ${blocks}; cd ${quote(cwd)} || exit; _command=${quote(command)}\n`);
      },
    };
  }
}
