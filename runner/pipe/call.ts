import { finished } from "node:stream/promises";
import { z } from "zod";
import { KiB } from "../../protocol/limits.ts";
import type { CallOptions } from "../sandbox/sandbox.ts";
import type { Channel } from "./channel.ts";
import { Violation } from "./frames.ts";
import { encodeMessage, labels, type Request, readMessage } from "./messages.ts";
import type { Pipe } from "./pipe.ts";

const MAX_ERROR_LENGTH = 32 * KiB;
const Reply = z.union([z.strictObject({ result: z.unknown().optional() }), z.strictObject({ error: z.string() })]);

/** The runner's half of a call. A reply that breaks the protocol closes the pipe. */
export async function call(pipe: Pipe, request: Request, { signal, upload, download }: CallOptions): Promise<unknown> {
  let bytes: Channel | undefined;
  let messages: Channel | undefined;
  let fail: (reason: unknown) => void = () => {};
  const failure = new Promise<never>((_, reject) => {
    fail = reject;
  });
  const cancel = () => fail(signal?.reason);
  try {
    signal?.throwIfAborted();
    const message = encodeMessage(request);
    if (pipe.room < 2) throw new Error("The sandbox has too many calls under way. Try again when some have ended.");
    if (upload || download) bytes = pipe.open(labels.bytes);
    messages = pipe.open(labels.call).end(message);
    signal?.addEventListener("abort", cancel);

    if (bytes && upload) {
      finished(upload, { writable: false }).catch(fail);
      upload.pipe(bytes);
    } else bytes?.end();
    // The download is ended only once the reply says that it is whole.
    const downloaded = bytes && download && finished(bytes, { writable: false }).catch(fail);
    const stored = download && finished(download, { readable: false }).catch(fail);
    if (download) bytes?.pipe(download, { end: false });
    else bytes?.resume();

    const reply = Reply.safeParse(await Promise.race([readMessage(messages), failure]));
    if (!reply.success) throw new Violation("a reply of the wrong shape");
    if ("error" in reply.data) throw new Error(reply.data.error.slice(0, MAX_ERROR_LENGTH).toWellFormed());
    if (download) {
      await Promise.race([failure, downloaded]);
      download.end();
      await Promise.race([failure, stored]);
    }
    return reply.data.result;
  } catch (error) {
    if (error instanceof Violation) pipe.close(error);
    throw error;
  } finally {
    signal?.removeEventListener("abort", cancel);
    messages?.destroy();
    bytes?.destroy();
    upload?.destroy();
  }
}
