import { DrydockError } from "../protocol/errors.ts";

export const exitCodes = { finished: 0, failed: 1, usage: 2, cancelled: 130 } as const;

/** The command line or the config is wrong, and nothing was started. */
export class UsageError extends DrydockError {
  constructor(message: string) {
    super("invalid", message);
  }
}
