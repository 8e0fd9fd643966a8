import { once } from "node:events";
import { Worker } from "node:worker_threads";
import { messageOf } from "../../../protocol/errors.ts";
import { builtFile } from "../../installation.ts";
import { unlessAborted } from "../../unless-aborted.ts";
import { webLimits } from "./limits.ts";
import type { Download, Reading } from "./reader/main.ts";

const reading = new Set<Promise<unknown>>();

async function inThread(workerData: Download, signal: AbortSignal): Promise<Reading> {
  const resourceLimits = { maxOldGenerationSizeMb: webLimits.readerMib };
  const worker = new Worker(builtFile("page-reader.cjs"), { workerData, resourceLimits });
  const late = AbortSignal.timeout(webLimits.readMs);
  try {
    const [result] = await once(worker, "message", { signal: AbortSignal.any([signal, late]) });
    return result;
  } catch (error) {
    const cause = late.aborted ? `it took over ${webLimits.readMs / 1000} s` : messageOf(error);
    return { problem: `The page could not be read (${cause}). Download it with curl, and search it.` };
  } finally {
    await worker.on("error", () => {}).terminate();
  }
}

/** A page can be made to keep a parser busy for hours, so each is read in a thread that can be ended. */
export async function readPage(download: Download, signal: AbortSignal): Promise<string> {
  while (reading.size >= webLimits.readers) await unlessAborted(Promise.race(reading), signal);
  const work = inThread(download, signal).finally(() => reading.delete(work));
  reading.add(work);
  const result = await work;
  if ("problem" in result) throw new Error(result.problem);
  return result.text;
}
