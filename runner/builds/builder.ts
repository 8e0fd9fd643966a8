import type { SandboxLimits } from "../../protocol/settings.ts";
import type { Egress } from "../egress/egress.ts";
import type { OnProgress } from "../engine/progress.ts";
import type { CacheLimits, Freed } from "../sandbox/eviction.ts";
import type { Placement } from "./wildcards.ts";

/** An image by its digest, or an earlier stage by its place in the plan. */
export type Origin = string | number;

export interface RunStep {
  kind: "run";
  label: string;
  command: string[];
  env: Record<string, string>;
  user: string;
  cwd: string;
}

/** A blob of the snapshot, or the text of a here-document. */
export type PlannedFile = Placement & { mode: number } & ({ blob: string } | { text: string });

export interface CopyStep {
  kind: "copy";
  label: string;
  from: { files: PlannedFile[] } | { origin: Origin; sources: string[] };
  /** Absolute. A slash at its end makes it a folder. */
  destination: string;
  owner: string | undefined;
  mode: number | undefined;
}

export interface Stage {
  origin: Origin;
  steps: (RunStep | CopyStep)[];
  env: Record<string, string>;
  user: string;
  cwd: string;
}

/** A Dockerfile with every name resolved and every file listed. The last stage is the image. */
export type Plan = Stage[];

/** What a stage takes over from its base. */
export interface ImageSettings extends Pick<Stage, "env" | "user" | "cwd"> {
  shell: string[];
  triggers: string[];
}

export interface Blob {
  size: number;
  content: AsyncIterable<Uint8Array>;
}

export interface BuildRequest {
  plan: Plan;
  /** A hash of whose it is. */
  project: string;
  /** A hash of the project and the plan. */
  key: string;
  /** In the order asked for. Each must be read before the next. */
  readBlobs(ids: string[]): AsyncIterator<Blob>;
  egress: Pick<Egress, "env" | "files" | "accept" | "takeRefusals">;
  limits: SandboxLimits;
  onProgress: OnProgress;
  signal: AbortSignal;
}

/** A back end's way to make and keep projects' images. */
export interface Builder {
  /** As Go names it, such as amd64. */
  architecture(): Promise<string>;
  settingsOf(digest: string): Promise<ImageSettings>;
  /** Gives the image that was built under a key, or has an id, and counts that as a use. */
  find(keyOrId: string): Promise<string | undefined>;
  build(request: BuildRequest): Promise<string>;
  prune(limits: CacheLimits): Promise<Freed[]>;
}
