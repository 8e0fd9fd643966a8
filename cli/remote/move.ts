import { Readable } from "node:stream";
import type { z } from "zod";
import type { Client } from "../../protocol/client.ts";
import { isKind, messageOf } from "../../protocol/errors.ts";
import type { Destination } from "../../protocol/events.ts";
import { artifactsIn, packsIn } from "../../protocol/fork.ts";
import { portableLog } from "../../protocol/handoff.ts";
import type { PermissionMode, Restriction } from "../../protocol/policy.ts";
import type { NewImport } from "../../protocol/routes/handoff.ts";
import { download } from "../download.ts";
import { say } from "../output/print.ts";
import { once } from "../run/once.ts";
import type { Source } from "./source.ts";

const COPIES_AT_ONCE = 8;

interface Move {
  source: Source;
  to: Client;
  /** Null for this machine. */
  url: Destination["url"];
  opening: Omit<z.input<typeof NewImport>, "title" | "images" | "model" | "mode">;
  /** What the user named, in place of what the session had. */
  chosen: { model?: string; mode?: PermissionMode; image?: string };
  /** Denials that must hold for the whole session over there. */
  restriction?: Restriction;
  /** Runs when the copy is whole, before the old one is closed. */
  onCopied(copy: { session: string; seq: number }): Promise<void> | void;
}

/**
 * Moves a session, in either direction. The old copy is closed only when the new one is whole, and the new one is at
 * rest until its mover prompts it, so the work never goes on in two places.
 */
export async function moveSession(move: Move) {
  const { source, to, chosen } = move;
  const had = { model: source.model, mode: chosen.mode ?? source.run.settings?.mode ?? "default" };
  // Whatever the destination would refuse is found out before the run is touched.
  const { session_id: session, ...offer } = await to.call("POST /v1/imports", {
    headers: once(),
    body: {
      ...move.opening,
      ...had,
      title: source.session.title,
      images: chosen.image ? [chosen.image] : source.images,
    },
  });
  let mayBeClosed = false;
  let seq: number;
  try {
    await source.pause();
    seq = await copy(move, session);
    await move.onCopied({ session, seq });
    mayBeClosed = true;
    const body = { last_seq: source.log.length, to: { url: move.url, session } };
    await source.client.call("PUT /v1/sessions/{session}/destination", { session: source.session.id, body });
  } catch (cause) {
    if (mayBeClosed && isKind(cause, "unavailable")) throw cause;
    await to.call("DELETE /v1/sessions/{session}", { session }).catch(() => {});
    const state = source.isUnfinished ? "is paused where it was" : "is still where it was";
    const next = `Session ${source.session.id} ${state}, with nothing lost. Run this again, or send it a prompt there.`;
    throw new Error(`${messageOf(cause)}\n${next}`, { cause });
  }

  const model = chosen.model ?? offer.model;
  if (!chosen.model && model !== had.model)
    say(`The model ${had.model} is not offered there, so it goes on with ${model}.`);
  if (offer.mode !== had.mode) say(`The policy there allows no mode wider than ${offer.mode}, so it goes on in that.`);
  if (source.log.some((event) => event.type === "prompt" && event.settings.cap)) {
    say("The session's cap on spending stays behind. A prompt with --max-cost or --max-tokens sets a new one.");
  }
  return { session, seq, settings: { model, mode: offer.mode } };
}

async function copy({ source: { client, session: old, log }, to, restriction }: Move, session: string) {
  const events = portableLog(log, "").map((event) =>
    event.type === "prompt" && restriction ? { ...event, settings: { ...event.settings, restriction } } : event,
  );
  const { snapshot: held } = await to.call("GET /v1/sessions/{session}/snapshot", { session });
  const packs = packsIn(events).filter((pack) => !held?.packs.includes(pack));
  async function* packBytes(pack: string) {
    yield* await client.download("GET /v1/sessions/{session}/packs/{pack}", { session: old.id, pack });
  }
  const copies = [
    ...packs.map((pack) => () => {
      const body = () => Readable.from(packBytes(pack), { objectMode: false });
      return to.call("POST /v1/sessions/{session}/packs", { session, body });
    }),
    ...artifactsIn(events).map((artifact) => () => {
      const { name, kind } = artifact;
      const body = () => download(client, old.id, artifact);
      return to.call("PUT /v1/imports/{session}/artifacts/{name}", { session, name, query: { kind }, body });
    }),
  ];
  for (let from = 0; from < copies.length; from += COPIES_AT_ONCE) {
    await Promise.all(copies.slice(from, from + COPIES_AT_ONCE).map((start) => start()));
  }
  return (await to.call("PUT /v1/imports/{session}/log", { session, body: { events } })).seq;
}

export const GO_ON = "Go on with the task from where you were.";
