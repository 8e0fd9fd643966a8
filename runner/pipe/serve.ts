import { PassThrough, Readable, Writable } from "node:stream";
import { messageOf } from "../../protocol/errors.ts";
import type { Channel } from "./channel.ts";
import { encodeMessage, labels, type Request, readMessage } from "./messages.ts";

interface CallStreams {
  upload: Readable;
  download: Writable;
  signal: AbortSignal;
}

type Answer = (request: Request, streams: CallStreams) => Promise<unknown>;

/** The toolbox's half of calls: gives what a Pipe takes as `onChannel`. */
export function serveCalls(answer: Answer): (channel: Channel, label: string) => void {
  let bytes: Channel | undefined;
  return (channel, label) => {
    if (label !== labels.bytes) void serve(answer, channel, bytes);
    bytes = label === labels.bytes ? channel : undefined;
  };
}

async function serve(answer: Answer, messages: Channel, bytes: Channel | undefined): Promise<void> {
  const cancel = new AbortController();
  // Two streams and not the channel itself, so that an operation that destroys one keeps the other.
  const upload = bytes ? bytes.pipe(new PassThrough()) : Readable.from([], { objectMode: false });
  const download = new Writable({
    write: (chunk, _encoding, done) => (bytes ? bytes.write(chunk, done) : done()),
    final: (done) => (bytes ? bytes.end(done) : done()),
  });
  for (const stream of [upload, download]) stream.on("error", () => {});
  messages.on("error", (error) => cancel.abort(error));
  messages.on("close", () => {
    if (messages.writableFinished) return;
    const reason = new Error("The call was cancelled.");
    cancel.abort(reason);
    upload.destroy(reason);
    download.destroy(reason);
  });
  let reply: Buffer;
  try {
    const request = (await readMessage(messages)) as Request;
    reply = encodeMessage({ result: await answer(request, { upload, download, signal: cancel.signal }) });
    download.end();
  } catch (error) {
    reply = encodeMessage({ error: messageOf(error) });
  }
  messages.end(reply);
  bytes?.unpipe().resume();
}
