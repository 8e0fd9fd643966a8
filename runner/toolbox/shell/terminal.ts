import { execFile } from "node:child_process";
import { pipeline } from "node:stream/promises";
import { promisify } from "node:util";
import type { NewTerminal, TerminalSize } from "../../../protocol/tunnels.ts";
import { type OperationContext, sandboxPaths } from "../operation.ts";
import { listProcesses } from "./processes.ts";
import { shells } from "./shells.ts";

const STTY = `${sandboxPaths.toolbox}/bin/stty`;
const sizeWords = ({ rows, columns }: TerminalSize) => ["rows", String(rows), "cols", String(columns)];

/** By id: the process of `script`, which holds the pseudo-terminal that Node cannot make. */
const terminals = new Map<string, number>();

export const terminalOperations = {
  /** An interactive shell. What is typed is the upload and its screen the download. Gives its exit code. */
  async terminal({ id, cwd, term, size }: NewTerminal & { id: string; cwd: string }, context: OperationContext) {
    const { upload, download, signal } = context;
    const inside = `${STTY} ${sizeWords(size).join(" ")}; exec "$SHELL" -i`;
    const script = `${sandboxPaths.toolbox}/bin/script --quiet --return --command '${inside}' /dev/null`;
    const attended = "unset EDITOR VISUAL GIT_EDITOR GIT_TERMINAL_PROMPT";
    const shell = await shells().startInteractive(`${attended}; exec ${script}`, cwd, { TERM: term });
    // Closing the pseudo-terminal hangs up on its jobs, as a closed window does.
    const hangUp = () => void (shell.alive && process.kill(shell.session, "SIGKILL"));
    try {
      signal.throwIfAborted();
      signal.addEventListener("abort", hangUp);
      terminals.set(id, shell.session);
      if (shell.input) upload.pipe(shell.input);
      await pipeline(shell.output, download, { end: false });
      return (await shell.exited).code ?? 128;
    } finally {
      hangUp();
      terminals.delete(id);
      shell.input?.destroy();
      shell.output.destroy();
    }
  },

  async resizeTerminal({ id, size }: { id: string; size: TerminalSize }) {
    const shell = listProcesses().find(({ parent }) => parent === terminals.get(id));
    if (shell) await promisify(execFile)(STTY, ["-F", `/proc/${shell.pid}/fd/0`, ...sizeWords(size)]);
    return null;
  },
};
