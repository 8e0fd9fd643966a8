import { EventEmitter, once } from "node:events";
import { join } from "node:path";
import { locateTree } from "../../cli/tree/locate.ts";
import { sendTree } from "../../cli/tree/send.ts";
import { ofType } from "../support/scenario.ts";
import { checkSession, staleWrites } from "./checks.ts";
import { PROJECT } from "./counting.ts";
import type { Fleet } from "./fleet.ts";

const settings = { mode: "auto" } as const;

/** Users who each run one counting session after another, with two clients on each. They share one project. */
export class Workload {
  readonly sessions: { id: string; views: any[][] }[] = [];
  /** By type, over all sessions. */
  readonly seen: Record<string, number> = {};
  /** Rejects as soon as something has gone wrong. */
  readonly running: Promise<unknown>;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  private stopping = false;

  constructor(
    private readonly fleet: Fleet,
    users: number,
  ) {
    const project = fleet.user.project(PROJECT);
    this.running = Promise.all(Array.from({ length: users }, (_, user) => this.work(project, `user${user}`)));
    this.running.catch(() => {});
  }

  async until(holds: () => unknown) {
    while (!holds()) await Promise.race([once(this.changes, "change"), this.running]);
  }

  /** Waits for this many more events of a type. */
  more(count: number, type: string) {
    const goal = (this.seen[type] ?? 0) + count;
    return this.until(() => this.seen[type] >= goal);
  }

  /** The sessions that a runner holds, as far as their clients know. */
  heldBy(runner: string) {
    const turns = ({ type }: any) => type === "run_started" || type === "run_finished";
    return this.sessions.filter(({ views }) => views[0].findLast(turns)?.runner === runner);
  }

  /** Lets the sessions end, checks each, and sums up what they went through. */
  async finish() {
    this.stopping = true;
    await this.running;
    const events = [];
    for (const { id, views } of this.sessions) events.push(...(await checkSession(this.fleet.client, id, ...views)));
    const results = ofType(events, "tool_result");
    return {
      sessions: this.sessions.length,
      events: events.length,
      calls: results.length,
      failedCalls: results.filter(({ outcome }) => outcome !== "ok").length,
      rolledBackCalls: ofType(events, "rolled_back").flatMap(({ call_ids }) => call_ids).length,
      takeovers: ofType(events, "run_started").length - ofType(events, "prompt").length,
      promptedAgain: ofType(events, "prompt").length - this.sessions.length,
    };
  }

  private async work(project: string, user: string) {
    const { client } = this.fleet;
    const tree = await locateTree(project);
    for (let number = 1; !this.stopping; number++) {
      const text = `${user}-${number}`;
      const { session_id: id } = await client.call("POST /v1/sessions", {
        headers: { "idempotency-key": text },
        body: { workspace: tree.source, prompt: { text, settings } },
      });
      const views = [[], []];
      this.sessions.push({ id, views });
      const sent = sendTree({ client, sessionId: id, tree, home: join(this.fleet.user.root, user), include: [] });
      await Promise.all([sent, ...views.map((view, index) => this.watch(id, view, index === 0))]);
    }
  }

  private async watch(session: string, view: any[], isOwner: boolean) {
    const { client } = this.fleet;
    for await (const event of client.follow("GET /v1/sessions/{session}/stream", { session })) {
      if (event.seq === undefined) continue;
      view.push(event);
      if (isOwner) this.note(session, view);
      if (event.type !== "run_finished") continue;
      // The faults may, by chance, take five runners from one run. Its owner then does as the error says.
      const turns = ofType(view.slice(view.findLastIndex(({ type }) => type === "prompt")), "run_started");
      if (event.reason !== "runners_lost" || turns.length < 5 || !event.error?.includes("died or were cut off")) return;
      const again = { session, headers: { "idempotency-key": `${session}-${event.seq}` } };
      if (isOwner)
        await client.call("POST /v1/sessions/{session}/prompts", { ...again, body: { text: "Go on", settings } });
    }
  }

  private note(session: string, view: any[]) {
    const [stale] = staleWrites(view);
    if (stale) throw new Error(`${stale}, in session ${session}.`);
    const { type } = view.at(-1);
    this.seen[type] = (this.seen[type] ?? 0) + 1;
    this.changes.emit("change");
  }
}
