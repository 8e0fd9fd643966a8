import { randomUUID } from "node:crypto";
import type { Client } from "../../protocol/client.ts";
import type { EventOf } from "../../protocol/events.ts";
import { OUTAGE_PATIENCE_MS } from "../../protocol/limits.ts";
import { Link } from "../../protocol/link.ts";
import type { TunnelTarget } from "../../protocol/tunnels.ts";
import { Violation } from "../../runner/pipe/frames.ts";
import { Pipe } from "../../runner/pipe/pipe.ts";
import { loadConfig } from "../config/load.ts";
import { operatorSettings } from "../config/operator.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { findSession } from "../find-session.ts";
import { agentHome } from "../home.ts";
import { say } from "../output/print.ts";
import { requireSameTree } from "../run/same-tree.ts";
import { locateTree } from "../tree/locate.ts";

/** The sandbox is gone through nobody's wish, so another tunnel may well find one. */
export class SandboxGone extends Error {}

export interface Tunnel {
  pipe: Pipe;
  /** Rejects when the tunnel ends by itself, with the reason. */
  lost: Promise<never>;
  /** Resolves when the runner has stored what was changed. True if files were. */
  close(): Promise<boolean>;
}

/** What opens tunnels to one session. A local one runs under its project's config, as a prompt would. */
export async function tunnelsTo(prefix: string, options: RemoteOption & { cwd: string }) {
  const connected = await connect(options);
  const found = await findSession(connected, prefix);
  const client = options.remote ? connected.with({ patienceMs: OUTAGE_PATIENCE_MS }) : connected;
  const inTree = !options.remote && found.workspace.kind === "tree";
  const tree = inTree ? requireSameTree(found, await locateTree(options.cwd)) : undefined;
  const operator = options.remote ? undefined : operatorSettings(await loadConfig(agentHome(), tree?.root));
  const session = found.id;

  /** Resolves once a runner is at the other end, with its sandbox ready. */
  async function open(target: TunnelTarget, signal: AbortSignal): Promise<Tunnel> {
    for (;;) {
      const tunnel = randomUUID();
      const call = { session, tunnel, body: { target, operator } };
      const { seq } = await client.call("PUT /v1/sessions/{session}/tunnels/{tunnel}", call);
      try {
        return await join(client, session, tunnel, seq, signal);
      } catch (error) {
        if (!(error instanceof SandboxGone)) throw error;
      }
    }
  }
  return { session, open };
}

async function join(
  client: Client,
  session: string,
  tunnel: string,
  seq: number,
  signal: AbortSignal,
): Promise<Tunnel> {
  const link = new Link({
    send: (body, signal) =>
      client.call("POST /v1/sessions/{session}/tunnels/{tunnel}/packets", { session, tunnel, body, signal }),
    listen: (signal) =>
      client.follow("GET /v1/sessions/{session}/tunnels/{tunnel}/stream", { session, tunnel, signal }),
  });
  let fail: (reason: unknown) => void = () => {};
  const lost = new Promise<never>((_resolve, reject) => {
    fail = reject;
  });
  const refuse = () => {
    throw new Violation("The runner opened a channel of its own.");
  };
  const pipe = new Pipe({ input: link, output: link, side: "runner", onChannel: refuse, onClose: fail });
  const done = new AbortController();
  const watching = watch(client, session, seq, done.signal);
  watching.then(() => fail(new SandboxGone("The runner closed the connection.")), fail);
  const stop = () => {
    done.abort();
    link.destroy();
  };
  lost.catch(stop);

  const interrupted = () => void link.hangUp().then(() => fail(signal.reason));
  signal.addEventListener("abort", interrupted);
  if (signal.aborted) interrupted();
  await Promise.race([new Promise((resolve) => link.once("peer", resolve)), lost]).finally(() =>
    signal.removeEventListener("abort", interrupted),
  );
  return {
    pipe,
    lost,
    close: () =>
      link
        .hangUp()
        .then(() => watching)
        .finally(stop),
  };
}

/** Follows the log from the tunnel's opening until it is closed, and any run that it kept going has ended. */
async function watch(client: Client, session: string, seq: number, signal: AbortSignal): Promise<boolean> {
  let own: EventOf<"tunnel_opened"> | undefined;
  let hasChanges = false;
  let isClosed = false;
  for await (const event of client.follow("GET /v1/sessions/{session}/stream", {
    session,
    query: { after: seq - 1 },
    signal,
  })) {
    if (event.type === "tunnel_opened" && !own) {
      own = event;
      if (own.wakes) say("Starting the session's sandbox.");
    } else if (event.type === "checkpoint") hasChanges ||= event.artifact !== null;
    else if (event.type === "tunnel_closed" && event.tunnel === own?.tunnel) {
      if (event.error) throw new Error(event.error);
      isClosed = true;
      if (!event.ends_run) break;
    } else if (isClosed && ["run_finished", "prompt", "tunnel_opened"].includes(event.type)) break;
    else if (event.type === "run_finished" && !event.held) {
      if (event.status === "finished" || event.runs_again) throw new SandboxGone("The session's run ended.");
      throw new Error(`The sandbox was stopped. ${event.error ?? "Its run was cancelled."}`);
    } else if (own && (event.type === "asleep" || (event.type === "run_started" && event.epoch > own.epoch))) {
      throw new SandboxGone("The session has another sandbox now, with the files of its last checkpoint.");
    }
  }
  return hasChanges;
}
