import type { ModelSettings } from "../../protocol/models/settings.ts";
import type { ModelEndpoint } from "../../protocol/settings.ts";
import type { ModelReply, ModelRequest } from "./model.ts";

export interface Completion extends ModelReply {
  truncated: boolean;
  /** In the provider's own words, for the trace. */
  finishReason: string;
}

/** Makes a single attempt, and throws an AttemptFailure when that fails. */
export type Complete = (request: ModelRequest, maxOutputTokens?: number) => Promise<Completion>;

export interface Target {
  provider: string;
  /** As its provider names it. */
  model: string;
  endpoint: ModelEndpoint;
  settings: ModelSettings;
  /** The same for requests that share a prefix. */
  cacheKey?: string;
  /** False once its server has said that it has no encrypted reasoning to give. */
  reasons?: boolean;
  /** False once its server has said that this account gets no summaries of the reasoning. */
  summarises?: boolean;
}

/** Speaks one provider protocol. */
export type Adapter = (target: Target) => Complete;

/** For servers that report no usage, so that token limits still hold. */
export const estimateTokens = (bytes: number) => Math.ceil(bytes / 4);
