import { Readable } from "node:stream";
import type { z } from "zod";
import type { Client } from "../../protocol/client.ts";
import { isKind, messageOf } from "../../protocol/errors.ts";
import type { Destination, StoredEvent } from "../../protocol/events.ts";
import { artifactsIn, packsIn } from "../../protocol/fork.ts";
import { portableLog } from "../../protocol/handoff.ts";
import { readLog } from "../../protocol/history.ts";
import type { PermissionMode, Restriction } from "../../protocol/policy.ts";
import type { NewImport } from "../../protocol/routes/handoff.ts";
import { RunState } from "../../protocol/run.ts";
import type { Session } from "../../protocol/sessions.ts";
import { emptySummary, isActive, summarize } from "../../protocol/summary.ts";
import { advanceWorkspace, foldWorkspace } from "../../protocol/workspace-state.ts";
import { download } from "../download.ts";
import { say } from "../output/print.ts";
import { once } from "../run/once.ts";

const COPIES_AT_ONCE = 8;

/** A session's log as far as it has been read, and what a move needs to know of it. */
export class Source {
  readonly log: StoredEvent[] = [];
  readonly run = new RunState();
  /** Its last run was paused with work left, which goes on after the move. */
  isUnfinished = false;
  private summary = emptySummary;
  private readonly workspace = foldWorkspace([]);

  private constructor(
    readonly client: Client,
    readonly session: Session,
  ) {}

  static async read(client: Client, session: Session): Promise<Source> {
    const source = new Source(client, session);
    for await (const event of readLog(client, session.id, { through: session.last_seq })) source.add(event);
    return source;
  }

  get isActive(): boolean {
    return isActive(this.summary.status);
  }

  /** The digest that it ran in, then the name that was asked for. */
  get images(): string[] {
    const [created] = this.log;
    const pin = this.log.find((event) => event.type === "image_pinned");
    // The other side builds its own from the project's files.
    if (pin?.built) return [];
    if (pin) return [...new Set(pin.image === "default" ? [pin.digest] : [pin.digest, pin.image])];
    if (created?.type !== "session_created") return [];
    return created.image ? [created.image] : (created.earlier_images ?? []);
  }

  get model(): string | undefined {
    return this.log.findLast((event) => event.type === "run_started")?.model ?? this.run.settings?.model;
  }

  /** Resolves when no run is under way. A command that has started is left to end. */
  async pause(): Promise<void> {
    const { client } = this;
    const { id: session, workspace } = this.session;
    if (this.isActive) {
      say("Waiting for the step under way to end.");
      let isAsked = false;
      const ask = async () => {
        // A run that is paused sooner would leave the session without its files.
        if (isAsked || (workspace.kind === "tree" && this.workspace.awaitsSnapshot)) return;
        isAsked = true;
        await client.call("POST /v1/sessions/{session}/pause", { session });
      };
      await ask();
      const call = { session, query: { after: this.log.length } };
      for await (const event of client.follow("GET /v1/sessions/{session}/stream", call)) {
        if (event.seq !== undefined) this.add(event as StoredEvent);
        if (!this.isActive) break;
        if (event.type === "run_finished" && event.runs_again) isAsked = false;
        await ask();
      }
    }
    if (workspace.kind === "tree" && !this.workspace.snapshot) {
      throw new Error(`Session ${session} never got its files, so there is nothing to move. Start a new session.`);
    }
  }

  private add(event: StoredEvent): void {
    const { run } = this;
    if (event.type === "run_finished" && !run.isVisit) {
      this.isUnfinished = event.reason === "paused" || (event.status === "finished" && run.hasUnreadPrompt);
    }
    this.log.push(event);
    run.apply(event);
    this.summary = summarize(this.summary, event);
    advanceWorkspace(this.workspace, event);
  }
}

export interface Move {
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
