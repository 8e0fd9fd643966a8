/** Each kind of failure says its HTTP status and whether trying again can help. */
export const errorKinds = {
  invalid: { status: 400, retry: false },
  protocol_mismatch: { status: 400, retry: false },
  unauthenticated: { status: 401, retry: false },
  over_budget: { status: 402, retry: false },
  forbidden: { status: 403, retry: false },
  not_found: { status: 404, retry: false },
  conflict: { status: 409, retry: false },
  lease_lost: { status: 409, retry: false },
  too_large: { status: 413, retry: false },
  rate_limited: { status: 429, retry: true },
  internal: { status: 500, retry: false },
  unavailable: { status: 503, retry: true },
  disk_full: { status: 507, retry: false },
} as const satisfies Record<string, { status: number; retry: boolean }>;

export type ErrorKind = keyof typeof errorKinds;

/** A failure whose message names the cause and the next step, fit to show to a person or a model. */
export class DrydockError extends Error {
  /** Travels as the Retry-After header. */
  readonly retryAfterSeconds: number | undefined;

  constructor(
    readonly kind: ErrorKind,
    message: string,
    options?: ErrorOptions & { retryAfterSeconds?: number },
  ) {
    super(message, options);
    this.retryAfterSeconds = options?.retryAfterSeconds;
  }
}

/** By shape, since the command's main file and the files it loads later each have their own copy of the class. */
export const isKind = (error: unknown, kind: ErrorKind): error is DrydockError =>
  error instanceof Error && "kind" in error && error.kind === kind;

export const messageOf = (error: unknown) => (error instanceof Error ? error.message : String(error));

/** Node's name for a failure, such as ENOENT. */
export const codeOf = (error: unknown) => (error instanceof Error && "code" in error ? String(error.code) : undefined);

export const FULL_DISK_ADVICE = "Free some space, for example with `agent prune --all`, then send the prompt again.";

/** `what` starts the sentence, as in "The database". */
export function requireKnownFormat(what: string, version: number, newest: number): void {
  if (version <= newest) return;
  const message = `${what} has format ${version}, and this installation reads up to format ${newest}. Upgrade Drydock.`;
  throw new DrydockError("conflict", message);
}
