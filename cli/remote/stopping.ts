const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** Lets `work` hang up when the command is told to stop. Told again, it stops at once. True if it was told. */
export async function untilStopped(work: (signal: AbortSignal) => Promise<void>): Promise<boolean> {
  const stopping = new AbortController();
  const stop = () => stopping.abort();
  for (const name of SIGNALS) process.once(name, stop);
  try {
    await work(stopping.signal);
  } catch (error) {
    if (!stopping.signal.aborted) throw error;
  } finally {
    for (const name of SIGNALS) process.off(name, stop);
  }
  return stopping.signal.aborted;
}
