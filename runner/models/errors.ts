import type { Usage } from "../../protocol/events.ts";
import { cutAfter } from "../../protocol/shorten.ts";

/** Each kind of failure says how many attempts it is worth, what went wrong and what to do next. */
export const modelErrorKinds = {
  unauthenticated: {
    attempts: 1,
    cause: "refused the API key",
    next: "Set a valid key for this endpoint (the provider's variable, such as OPENAI_API_KEY, or api_key_env or api_key_secret in the provider's settings).",
  },
  forbidden: { attempts: 1, cause: "denied access", next: "Check that the key may use this model." },
  unknown_model: {
    attempts: 1,
    cause: "does not know this model or path",
    next: "Check the model's name (--model or AGENT_MODEL) and the base URL, which usually ends in /v1.",
  },
  quota: { attempts: 1, cause: "has no quota left for this key", next: "Add credit, or try again when it resets." },
  context_overflow: {
    attempts: 1,
    cause: "cannot fit the conversation in the model's context",
    next: "Start a new session with a shorter prompt, or choose a model with a larger context.",
  },
  invalid_request: {
    attempts: 1,
    cause: "rejected the request",
    next: "Check that the model supports streaming and tool calls.",
  },
  filtered: { attempts: 1, cause: "withheld the reply under its content filter", next: "Reword the prompt." },
  wrong_endpoint: {
    attempts: 1,
    cause: "did not answer as a model API",
    next: "Set the base URL (OPENAI_BASE_URL) to the API's own address; redirects are not followed.",
  },
  untrusted_certificate: {
    attempts: 1,
    cause: "has a certificate that is not trusted",
    next: "Check the base URL, or name your certificate authority in NODE_EXTRA_CA_CERTS.",
  },
  too_large: { attempts: 1, cause: "sent a reply over the size limit", next: "Try again, or choose another model." },
  unreachable: {
    attempts: 4,
    cause: "cannot be reached",
    next: "Check the base URL (OPENAI_BASE_URL), HTTPS_PROXY, and that the server is running.",
  },
  timeout: {
    attempts: 3,
    cause: "went silent",
    next: "For a slow model, raise first_byte_seconds or idle_seconds in the provider's settings.",
  },
  broken_stream: { attempts: 5, cause: "broke off its reply", next: "Try again, or check the server's log." },
  server_error: { attempts: 7, cause: "failed", next: "Try again later, or choose another model." },
  rate_limited: { attempts: 9, cause: "is limiting requests", next: "Try again later, or run fewer sessions at once." },
} as const satisfies Record<string, { attempts: number; cause: string; next: string }>;

export type ModelErrorKind = keyof typeof modelErrorKinds;

/** Why one attempt failed. `message` may hold the provider's words, which are not trusted. */
export class AttemptFailure extends Error {
  constructor(
    readonly kind: ModelErrorKind,
    message: string,
    readonly retryAfterMs?: number,
    /** The HTTP status, if the request was refused before any reply began. */
    readonly status?: number,
    /** What the provider counted, if it says. */
    readonly usage?: Usage,
  ) {
    super(message);
  }

  static withheld(why: string, usage: Usage): AttemptFailure {
    return new AttemptFailure("filtered", why, undefined, undefined, usage);
  }
}

const MAX_DETAIL_CHARS = 500;

/** A failure of the model, in words fit to store and to show. */
export class ModelError extends Error {
  readonly kind: ModelErrorKind;
  readonly usage: Usage | undefined;

  constructor(failure: AttemptFailure, { name, url, key }: { name: string; url: URL; key?: string }) {
    const { cause, next } = modelErrorKinds[failure.kind];
    // Providers quote a wrong key back. A short one is a local server's placeholder, and may be a common word.
    const redacted = key && key.length >= 8 ? failure.message.replaceAll(key, "[key]") : failure.message;
    const line = redacted.replace(/[\s\p{Cc}\p{Cf}]+/gu, " ").trim();
    const detail = cutAfter(line, MAX_DETAIL_CHARS);
    super(`The endpoint of ${name} at ${url.origin}${url.pathname} ${cause} (${detail}). ${next}`.toWellFormed());
    this.kind = failure.kind;
    this.usage = failure.usage;
  }
}

/** The provider says that the request does not fit the model's context. It is never retried or given to a fallback. */
export const isContextOverflow = (error: unknown): error is ModelError =>
  error instanceof ModelError && error.kind === "context_overflow";
