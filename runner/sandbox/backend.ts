import type { Readable, Writable } from "node:stream";
import type { SandboxLimits } from "../../protocol/settings.ts";
import type { Sandboxes } from "./sandbox.ts";

export interface ContainerSpec {
  digest: string;
  limits: SandboxLimits;
  /** Made, with its three folders, if it does not exist. */
  volume: string;
}

export interface Container {
  stdin: Writable;
  stdout: Readable;
  /** The image's variables, which the container's own process must not inherit. */
  imageEnv: Record<string, string>;
  /** The last of what the container wrote to standard error. */
  stderr(): string;
  /** Resolves once none of its processes is left. */
  remove(): Promise<void>;
}

/** Remembers which volume belongs to which key. */
export interface Ledger {
  /** Most recently used first. */
  list(): { volume: string; key: string }[];
  record(volume: string, key: string): void;
  forget(volume: string): void;
}

/** All that is particular to one kind of container engine. */
export interface Backend {
  ledger: Ledger;
  resolveImage: Sandboxes["resolveImage"];
  /** Starts `command` in a hardened container. A failure leaves no container. */
  start(spec: ContainerSpec, command: string[], signal: AbortSignal): Promise<Container>;
  removeVolume(volume: string): Promise<void>;
  close(): Promise<void>;
}

export interface SandboxLog {
  warn(details: object, message: string): void;
}
