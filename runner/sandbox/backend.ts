import type { Readable, Writable } from "node:stream";
import type { SandboxLimits } from "../../protocol/settings.ts";
import type { Builder } from "../builds/builder.ts";
import type { Freed } from "./eviction.ts";
import type { Sandboxes } from "./sandbox.ts";
import type { ToolboxSettings } from "./toolbox.ts";

export interface ContainerSpec {
  digest: string;
  limits: SandboxLimits;
  /** Made, with its three folders, if it does not exist. */
  volume: string;
  /** A sealed volume, whose files `volume` has when it is made. No write ever reaches the seed. */
  seed?: string | undefined;
}

export interface Container {
  stdin: Writable;
  stdout: Readable;
  /** The image's variables, which the container's own process must not inherit. */
  imageEnv: Record<string, string>;
  /** From a back end whose volumes can be lost: it changes when the files are gone. */
  volumeId?: string;
  /** The last of what the container wrote to standard error. */
  stderr(): string;
  /** Resolves once none of its processes is left. */
  remove(): Promise<void>;
}

export interface ServiceSpec extends Pick<ContainerSpec, "digest" | "limits"> {
  /** Folders that it may write to, besides the image's VOLUMEs and the usual temporary ones. */
  writable: string[];
  /** Starts it as the image's user, with the capabilities that it takes to become another. */
  asRoot: boolean;
}

/** What an image runs when it is left to itself. */
export interface ImageProgram {
  entrypoint: string[];
  command: string[];
  cwd: string;
}

export interface ServiceContainer extends Container {
  program: ImageProgram;
}

export interface LedgerEntry {
  volume: string;
  key: string;
  /** The sealed volume that it started from. */
  seed: string | undefined;
  sealed: boolean;
  usedAt: number;
}

/** Remembers which volume belongs to which key. */
export interface Ledger {
  /** Most recently used first. */
  list(): LedgerEntry[];
  record(volume: string, key: string, more?: Partial<Pick<LedgerEntry, "seed" | "sealed">>): void;
  forget(volume: string): void;
}

/** All that is particular to one kind of container engine. */
export interface Backend {
  ledger: Ledger;
  /** Fails in bounded time, with the cause, unless the engine can be used. */
  ping(): Promise<void>;
  resolveImage: Sandboxes["resolveImage"];
  /** Starts `command` in a hardened container. A failure leaves no container. */
  start(spec: ContainerSpec, command: string[], signal: AbortSignal): Promise<Container>;
  /** The same for a service: with no volume. */
  startService(spec: ServiceSpec, command: string[], signal: AbortSignal): Promise<ServiceContainer>;
  builder(toolbox: ToolboxSettings): Builder;
  removeVolume(volume: string): Promise<void>;
  /** The bytes that each volume takes of its own. It may be slow. */
  volumeSizes(): Promise<Map<string, number>>;
  /** Removes what the back end keeps for itself and no longer needs. */
  prune(sizes: Map<string, number>): Promise<Freed[]>;
  /** The back ends of this installation's runners that are not running. Close each. */
  vacant(): Backend[];
  close(): Promise<void>;
}

export interface SandboxLog {
  warn(details: object, message: string): void;
}
