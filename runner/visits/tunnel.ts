import { PassThrough } from "node:stream";
import { finished } from "node:stream/promises";
import { z } from "zod";
import type { EventOf } from "../../protocol/events.ts";
import { Link } from "../../protocol/link.ts";
import { NewTerminal, TerminalSize } from "../../protocol/tunnels.ts";
import type { Lease } from "../jobs/lease.ts";
import type { Channel } from "../pipe/channel.ts";
import { Pipe } from "../pipe/pipe.ts";
import { join } from "../pipe/ports.ts";
import { serveCalls } from "../pipe/serve.ts";
import type { Sandbox } from "../sandbox/sandbox.ts";

interface TunnelParts {
  session: string;
  lease: Lease;
  sandbox: Sandbox;
  cwd: string;
  signal: AbortSignal;
  /** A job's tunnels share the sandbox's pipe with its tools, and must leave them room. */
  connections: { room: number };
  /** The terminal has printed something, so a command may have changed files. */
  onActivity(): void;
}

/** Serves the one shell or port that the log names, until its client or the run is gone. */
export function serveTunnel({ tunnel, target }: EventOf<"tunnel_opened">, parts: TunnelParts): Promise<void> {
  const { session, lease, signal } = parts;
  const link = new Link({
    send: (body, signal) =>
      lease.client.call("POST /v1/jobs/{session}/tunnels/{tunnel}/packets", { session, tunnel, body, signal }),
    listen: (signal) =>
      lease.client.follow("GET /v1/jobs/{session}/tunnels/{tunnel}/stream", { session, tunnel, signal }),
  });
  link.expectPeer();
  const end = () => link.destroy();
  signal.addEventListener("abort", end);
  const onChannel = target.kind === "shell" ? shellServer(tunnel, parts) : portServer(target.port, parts);
  return new Promise<void>((resolve) => {
    new Pipe({ input: link, output: link, side: "toolbox", onChannel, onClose: () => resolve() });
  }).finally(() => signal.removeEventListener("abort", end));
}

function shellServer(id: string, { sandbox, cwd, onActivity }: TunnelParts) {
  let started = false;
  let resized: Promise<unknown> = Promise.resolve();
  return serveCalls(async ({ name, input }, { upload, download, signal }) => {
    if (name === "resize") {
      const size = TerminalSize.parse(input);
      const resize = () => sandbox.call("resizeTerminal", { id, size }, z.null(), { signal });
      resized = resized.then(resize, resize);
      return resized;
    }
    if (started) throw new Error("This tunnel has had its shell. Open another.");
    started = true;
    const screen = new PassThrough().on("data", onActivity);
    screen.pipe(download);
    const terminal = { ...NewTerminal.parse(input), id, cwd };
    return sandbox.call("terminal", terminal, z.int().min(0).max(255), { upload, download: screen, signal }).then(
      // The last of the screen goes before the exit code.
      (code) => finished(screen).then(() => code),
    );
  });
}

function portServer(port: number, { sandbox, connections }: TunnelParts) {
  return (channel: Channel) => {
    if (connections.room === 0) return void channel.destroy();
    connections.room--;
    channel.once("close", () => connections.room++);
    sandbox.dial(port).then(
      (connection) => join(channel, connection),
      () => channel.destroy(),
    );
  };
}
