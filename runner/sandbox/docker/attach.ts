import { type Duplex, PassThrough } from "node:stream";
import type Docker from "dockerode";
import type { Container } from "../backend.ts";

const HEADER_BYTES = 8;
const STDOUT = 1;
const KEPT_STDERR_LENGTH = 2000;

/** Separates the two streams in what the engine sends. A frame is never held whole, whatever length it claims. */
export function demultiplexer(onBytes: (stream: number, bytes: Buffer) => void): (chunk: Buffer) => void {
  const header = Buffer.alloc(HEADER_BYTES);
  let filled = 0;
  let remaining = 0;
  return (chunk) => {
    for (let offset = 0; offset < chunk.length; ) {
      if (remaining > 0) {
        const bytes = chunk.subarray(offset, offset + remaining);
        offset += bytes.length;
        remaining -= bytes.length;
        onBytes(header.readUInt8(0), bytes);
        continue;
      }
      const copied = chunk.copy(header, filled, offset);
      offset += copied;
      filled = (filled + copied) % HEADER_BYTES;
      if (filled === 0) remaining = header.readUInt32BE(4);
    }
  };
}

export async function attach(container: Docker.Container): Promise<Pick<Container, "stdin" | "stdout" | "stderr">> {
  const socket = await new Promise<Duplex>((resolve, reject) => {
    // dockerode's own `attach` sends its options as a body too, which can end up on the container's stdin.
    const request = {
      path: `/containers/${container.id}/attach?`,
      method: "POST",
      options: { stream: true, stdin: true, stdout: true, stderr: true },
      file: Buffer.alloc(0),
      hijack: true,
      isStream: true,
      statusCodes: { 404: "no such container", 500: "server error" },
    };
    container.modem.dial(request, (error: Error | null, stream: Duplex) => (error ? reject(error) : resolve(stream)));
  });
  const stdout = new PassThrough();
  let stderr = "";
  socket.on(
    "data",
    demultiplexer((stream, bytes) => {
      if (stream !== STDOUT) stderr = (stderr + bytes.toString()).slice(-KEPT_STDERR_LENGTH);
      else if (!stdout.write(bytes)) socket.pause();
    }),
  );
  stdout.on("drain", () => socket.resume());
  socket.on("error", () => {});
  for (const event of ["end", "close"]) socket.on(event, () => stdout.end());
  return { stdin: socket, stdout, stderr: () => stderr };
}
