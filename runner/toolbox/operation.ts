import type { Readable, Writable } from "node:stream";
import type { Pipe } from "../pipe/pipe.ts";

/** Where things are inside every sandbox. */
export const sandboxPaths = {
  /** The toolbox image, read-only: `bin/node`, `bin/git` and `bin/rg`. */
  toolbox: "/.drydock",
  /** The volume. It holds the three folders below. */
  volume: "/sandbox",
  workspace: "/sandbox/workspace",
  home: "/sandbox/home",
  /** The toolbox's own files, such as its object store. */
  state: "/sandbox/state",
} as const;

/** What an operation is handed. Tests of an operation point the paths at temporary folders. */
export interface OperationContext {
  /** Bytes from the runner. */
  upload: Readable;
  /** Bytes to the runner, with back pressure. It is ended for you when the operation returns. */
  download: Writable;
  signal: AbortSignal;
  /** For channels that outlive the call. */
  pipe: Pipe;
  workspace: string;
  home: string;
  state: string;
  programs: { git: string; rg: string };
}

/** Runs in the sandbox. Input and result travel as JSON; a thrown error reaches the runner as its message. */
export type Operation = (input: never, context: OperationContext) => Promise<unknown>;
