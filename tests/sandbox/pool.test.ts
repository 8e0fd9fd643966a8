import { setImmediate as settled } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { Pool } from "../../runner/sandbox/pool.ts";
import { Toolbox } from "../../runner/sandbox/toolbox.ts";

const spec: any = { digest: "sha256:one", limits: {}, volume: "kept" };

/** A real engine cannot be told when a removal ends, so these containers are stand-ins. */
async function poolWithSurveyor() {
  let finishRemoval = () => {};
  const removed = new Promise<void>((resolve) => {
    finishRemoval = resolve;
  });
  const surveyor: any = { survey: vi.fn(async () => {}), remove: () => removed };
  const next: any = { remove: async () => {} };
  const start = vi.spyOn(Toolbox, "start").mockResolvedValueOnce(surveyor).mockResolvedValue(next);
  onTestFinished(() => start.mockRestore());
  const backend: any = { ledger: { list: () => [{ volume: "kept" }, { volume: "other" }] } };
  const pool = new Pool(backend, { size: 1, log: console, script: Buffer.alloc(0), patienceMs: 0 });
  pool.keepSuccessor(spec);
  pool.survey(spec.volume);
  await settled();
  expect(surveyor.survey).toHaveBeenCalledOnce();
  return { pool, surveyor, next, finishRemoval };
}

test.each(["of another image", "evicted", "frozen"])(
  "a volume is handed on only once its surveyor, which is %s, is gone",
  async (state) => {
    const { pool, surveyor, next, finishRemoval } = await poolWithSurveyor();
    if (state === "evicted") pool.keepSuccessor({ ...spec, volume: "other" });
    if (state === "frozen") surveyor.fate = "its toolbox stopped answering";
    const wanted = state === "of another image" ? { ...spec, digest: "sha256:two" } : spec;

    const taking = pool.take(wanted, new AbortController().signal);
    expect(await Promise.race([taking, settled("waiting")])).toBe("waiting");
    finishRemoval();
    expect(await taking).toBe(next);
  },
);
