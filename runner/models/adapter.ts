import type { ModelEndpoint } from "../../protocol/settings.ts";
import type { ModelReply, ModelRequest } from "./model.ts";

export interface Completion extends ModelReply {
  truncated: boolean;
  /** In the provider's own words, for the trace. */
  finishReason: string;
}

/** Speaks one provider protocol. It makes a single attempt, and throws an AttemptFailure when that fails. */
export type Adapter = (
  model: string,
  endpoint: ModelEndpoint,
) => (request: ModelRequest, maxOutputTokens?: number) => Promise<Completion>;

/** For servers that report no usage, so that token limits still hold. */
export const estimateTokens = (bytes: number) => Math.ceil(bytes / 4);
