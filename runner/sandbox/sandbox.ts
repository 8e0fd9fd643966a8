import type { Duplex, Readable, Writable } from "node:stream";
import type { z } from "zod";
import { DrydockError } from "../../protocol/errors.ts";
import type { SandboxLimits } from "../../protocol/settings.ts";
import type { Builder } from "../builds/builder.ts";
import type { Operations } from "../toolbox/operations.ts";
import type { ServiceContainer, ServiceSpec } from "./backend.ts";
import type { CacheLimits, Freed } from "./eviction.ts";
import type { Toolbox } from "./toolbox.ts";

export interface CallOptions {
  signal?: AbortSignal;
  upload?: Readable;
  /** Ended before the call resolves. */
  download?: Writable;
}

/** The container died during a call. */
export class SandboxLost extends DrydockError {}

/** A session's sandbox. If its container dies, calls under way fail and the next gets a new one on the same volume. */
export interface Sandbox {
  /** The toolbox is not trusted, so each caller says what a result must look like. */
  call<Name extends keyof Operations, Result extends Awaited<ReturnType<Operations[Name]>>>(
    name: Name,
    input: Parameters<Operations[Name]>[0],
    result: z.ZodType<Result>,
    options?: CallOptions,
  ): Promise<Result>;
  /** A connection to a port of the sandbox's loopback. The stream fails with an error if nothing listens there. */
  dial(port: number): Promise<Duplex>;
  /** Its volume was used before under the same key, so commands may have written to it. */
  readonly reused: boolean;
  /** Removes the container. The volume stays as a cache, unless it is discarded. */
  release(options?: ReleaseOptions): Promise<void>;
}

export interface ReleaseOptions {
  discardVolume?: boolean;
  /** Makes the volume a seed under this key. It is never written to again. */
  sealAs?: string;
}

/** By port of a container's loopback: what gets each connection made to it. */
export type Listeners = Map<number, (connection: Duplex) => void>;

/** A container in which a toolbox waits to run a service. Removing it is the caller's job. */
export interface ServiceBox extends Pick<ServiceContainer, "program" | "imageEnv" | "stderr"> {
  toolbox: Toolbox;
}

export interface PullOptions {
  /** Whether a pull may use the runner's own logins to registries. */
  signIn?: boolean;
  /** Nobody with authority over the runner chose the image. */
  untrusted?: boolean;
  /** Refuses an image that the engine holds, unless anybody could pull it. */
  mustBePublic?: boolean;
  /** Rejects if the image's registry may not be contacted. */
  beforeContact?(): Promise<void>;
}

export interface SandboxRequest {
  /** From `resolveImage`. */
  digest: string;
  limits: SandboxLimits;
  /** A free volume last used under this key is used again; otherwise the volume is empty. */
  volumeKey: string;
  /** The key of a seed, whose files a new volume has instead, unless that seed has gone. */
  seedKey?: string | undefined;
  /** Added to the image's environment for every command. Never a secret. */
  env: Record<string, string>;
  /** Written before the first command, by absolute path under /tmp or the home folder. */
  files: Record<string, string | Uint8Array>;
  /** Gets each connection made to 127.0.0.1:PROXY_PORT inside the sandbox. */
  onProxyConnection(connection: Duplex): void;
  /** Further ports, which each container opens before its first command. */
  listeners?: Listeners;
  /** The volume went with its machine. Every later call fails, since the files are not what the session left. */
  onVolumeLost?(error: Error): void;
  signal: AbortSignal;
}

export const PROXY_PORT = 3128;

export interface Sandboxes {
  /** Gives `repository@sha256:…`, or the image's id when it has no registry. Null means the default image. */
  resolveImage(
    reference: string | null,
    onProgress: (text: string) => void,
    signal: AbortSignal,
    options?: PullOptions,
  ): Promise<string>;
  builder(): Promise<Builder>;
  open(request: SandboxRequest): Promise<Sandbox>;
  openService(spec: ServiceSpec, signal: AbortSignal): Promise<ServiceBox>;
  /** Whether `sealAs` can be used. */
  readonly sealsVolumes: boolean;
  /** The keys of the seeds, most recently used first. */
  seeds(): Promise<string[]>;
  /** Removes the volumes that are past the limits and not in use. */
  prune(limits: CacheLimits): Promise<Freed[]>;
  /** Fails with the cause unless the engine is usable. Like any first use, it removes what a killed runner left behind. */
  check(): Promise<void>;
  /** Removes every container, the pool's too. */
  close(): Promise<void>;
}
