const turns = new Map<string, Promise<unknown>>();

/** Runs the work of one name one at a time, in this process. A cancelled job leaves the line at once. */
export function inTurn<Result>(name: string, signal: AbortSignal, work: () => Promise<Result>): Promise<Result> {
  return new Promise((succeed, fail) => {
    const cancel = () => fail(signal.reason);
    signal.addEventListener("abort", cancel);
    const turn = Promise.resolve(turns.get(name))
      .then(() => {
        signal.removeEventListener("abort", cancel);
        signal.throwIfAborted();
        return work();
      })
      .then(succeed, fail)
      .finally(() => turns.get(name) === turn && turns.delete(name));
    turns.set(name, turn);
  });
}
