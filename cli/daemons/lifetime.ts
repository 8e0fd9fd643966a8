import pino, { type Logger } from "pino";
import { messageOf } from "../../protocol/errors.ts";
import { MiB } from "../../protocol/limits.ts";
import { startTelemetry } from "../telemetry.ts";

export interface Service {
  log: Logger;
  /** Resolves at SIGINT or SIGTERM. */
  signalled: Promise<void>;
}

/** Runs a long-lived process with its JSON log and its traces, and ends the process when `work` is done. */
export async function runService(name: string, work: (service: Service) => Promise<void>): Promise<void> {
  // A log on a full disk keeps some lines for later, and must not fail whatever tried to write to it.
  const destination = pino.destination({ dest: 2, sync: true, maxLength: 4 * MiB }).on("error", () => {});
  const log = pino({ name }, destination);
  const signalled = new Promise<void>((resolve) => {
    for (const signal of ["SIGINT", "SIGTERM"]) process.once(signal, () => resolve());
  });
  // One session's stray rejection must not end the others.
  process.on("unhandledRejection", (error) => log.error({ error: messageOf(error) }, "unhandled rejection"));
  const telemetry = await startTelemetry(`drydock-${name}`);
  try {
    await work({ log, signalled });
  } finally {
    await telemetry?.shutdown();
  }
  process.exit();
}
