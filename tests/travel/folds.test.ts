import fc from "fast-check";
import { expect, test } from "vitest";
import { netChanges, reversed } from "../../cli/timeline/net-changes.ts";
import { forkLog } from "../../protocol/fork.ts";
import { RunState } from "../../protocol/run.ts";
import { emptySummary, noUsage, summarize } from "../../protocol/summary.ts";
import { Timeline } from "../../protocol/timeline.ts";
import { foldWorkspace, routeBetween, WORKSPACE_EVENTS } from "../../protocol/workspace-state.ts";
import { Conversation } from "../../runner/agent/conversation.ts";
import { Recovery } from "../../runner/agent/recovery.ts";

/** The simple model keeps a whole copy of everything. `files` is a snapshot's name and the checkpoints on top of it. */
interface Copy {
  files: string[];
  agents: string[];
}

class Session {
  log: any[] = [];
  timeline = new Timeline();
  now: Copy = { files: [], agents: [] };
  steps = [this.now];
  /** What stood before each prompt that made a change, by that change. */
  beforePrompt = new Map<string, Copy>();
  redo: Copy[] = [];
  serial = 0;

  add(event: any) {
    this.log.push({ ...event, seq: this.log.length + 1, at: 0 });
    this.timeline.apply(this.log.at(-1));
    return this.log.length;
  }

  run(snapshot: boolean, turns: string[][], lag: number) {
    const first = !this.now.files.length;
    const saw_seq = this.add({ type: "prompt", settings: {}, text: "Go.", awaits_snapshot: snapshot || first });
    this.redo = [];
    if (snapshot || first) {
      this.now = { ...this.now, files: [`snapshot ${++this.serial}`] };
      this.add({ type: "snapshot", snapshot: { commit: this.now.files[0] } });
      if (first) this.steps[0] = this.now;
    }
    const before = this.now;
    const behind: any[] = [];
    for (const kinds of turns) {
      const tool_calls = kinds.map((name) => ({ id: `call ${++this.serial}`, name }));
      this.add({ type: "assistant_message", text: "", tool_calls, saw_seq, usage: { ...noUsage, input_tokens: 9 } });
      for (const { id, name } of tool_calls) {
        this.add({ type: "tool_result", call_id: id, outcome: "ok", awaits_checkpoint: name !== "read" });
        if (name === "change") {
          this.now = { files: [...this.now.files, id], agents: [...this.now.agents, id] };
          this.beforePrompt.set(id, before);
        }
        this.steps.push(this.now);
        const artifact = name === "change" ? { name: id } : null;
        if (name !== "read") behind.push({ type: "checkpoint", call_id: id, artifact, files: 1 });
        if (behind.length > lag) this.add(behind.shift());
      }
    }
    for (const event of behind) this.add(event);
    this.add({ type: "run_finished", status: "finished", artifacts: [] });
  }

  rewind(plan: () => object, expected: Copy | undefined) {
    if (!expected || expected === this.now) return expect(plan).toThrow(/nothing to|already/);
    const from = this.timeline.current;
    const { redo } = this.log[this.add({ type: "rewound", ...plan() }) - 1];
    const { back, forward } = routeBetween(from, this.timeline.current);
    const agents = [...this.now.agents];
    for (const { name } of back) expect(agents.pop()).toBe(name);
    expect([...agents, ...forward.map(({ name }) => name)]).toEqual(expected.agents);
    if (!redo) this.redo.push(this.now);
    this.now = expected;
  }

  fork(step: number) {
    const events = forkLog("parent", this.log, this.timeline.steps[step]);
    Object.assign(this, { log: [], timeline: new Timeline(), redo: [], now: this.steps[step] });
    this.steps = this.steps.slice(0, step + 1);
    const conversation = new Conversation();
    const recovery = new Recovery(({ name }) => name !== "read");
    for (const event of events) this.add(event);
    for (const event of this.log) for (const fold of [conversation, recovery]) fold.apply(event);
    const { messages } = conversation.request();
    const asked = messages.flatMap((message) => (message.role === "assistant" ? message.tool_calls : []));
    expect(messages.flatMap((message) => (message.role === "tool" ? message.call_id : []))).toEqual(
      asked.map(({ id }) => id),
    );
    expect([asked.length, recovery.settle(conversation.openCalls)]).toEqual([step, []]);
    expect(messages.at(-1)?.role).toBe(step ? "tool" : undefined);
    expect(this.log.reduce(summarize, emptySummary)).toMatchObject({ status: "finished", usage: noUsage });
  }
}

const turns = fc.array(fc.array(fc.constantFrom("read", "change", "no change"), { minLength: 1, maxLength: 3 }), {
  maxLength: 3,
});
const action = fc.record({
  kind: fc.constantFrom("run", "run", "undo", "to", "redo", "fork"),
  snapshot: fc.boolean(),
  turns,
  number: fc.nat(20),
});

test("any sequence of runs, snapshots, undos and forks gives the files that whole copies give", () => {
  const property = fc.property(turns, fc.array(action, { maxLength: 12 }), (opening, actions) => {
    const session = new Session();
    session.add({ type: "session_created" });
    session.run(true, opening, 1);
    for (const { kind, snapshot, turns, number } of actions) {
      const { timeline, steps, now } = session;
      const step = number % steps.length;
      if (kind === "run") session.run(snapshot, turns, number % 4);
      if (kind === "undo") session.rewind(() => timeline.undo(), session.beforePrompt.get(now.agents.at(-1)!));
      if (kind === "to") session.rewind(() => timeline.undo(String(step)), steps[step]);
      if (kind === "redo") session.rewind(() => timeline.redo(), session.redo.pop());
      if (kind === "fork") session.fork(step);

      const { snapshot: base, checkpoints } = foldWorkspace(session.log);
      expect([base?.commit, ...checkpoints.map(({ name }) => name)]).toEqual(session.now.files);
      expect(session.steps[session.timeline.position].agents).toEqual(session.now.agents);
      expect(session.timeline.lastStored).toBe(session.steps.length - 1);
    }
    const brief = new Timeline();
    for (const event of session.log) if (WORKSPACE_EVENTS.includes(event.type)) brief.apply(event);
    expect([brief.current, brief.rewoundFrom]).toEqual([session.timeline.current, session.timeline.rewoundFrom]);
  });
  fc.assert(property, { seed: 4, numRuns: 500 });
});

test("joined checkpoints lead from the first files to the last, and reversed they lead back", () => {
  const tree = fc.array(fc.constantFrom(null, "1", "2"), { minLength: 3, maxLength: 3 });
  const version = (id: string | null) => (id ? ({ id, mode: "100644" } as const) : null);
  const between = (from: (string | null)[], to: (string | null)[]) =>
    from.flatMap((id, path) =>
      id === to[path] ? [] : { path: `${path}`, before: version(id), after: version(to[path]) },
    );
  const sorted = (groups: { path: string }[][]) => groups.map((group) => group.toSorted((a, b) => +a.path - +b.path));
  const property = fc.property(fc.array(tree, { minLength: 1 }), (trees) => {
    const checkpoints = trees.slice(1).map((to, index) => between(trees[index], to));
    expect(sorted(netChanges(checkpoints))).toEqual([between(trees[0], trees.at(-1)!)]);
    expect(sorted(netChanges(checkpoints.toReversed().map(reversed)))).toEqual([between(trees.at(-1)!, trees[0])]);
  });
  fc.assert(property, { seed: 4 });
});

test("time asleep does not count as the run's", () => {
  const run = new RunState();
  const log = { 100: "run_started", 130: "asleep", 1000: "run_started", 1020: "asleep", 5000: "run_started" };
  for (const [at, type] of Object.entries(log)) run.apply({ type, at: Number(at) } as any);
  expect(5000 - run.startedAt!).toBe(50);
});

test("a call that slept through a full checkpoint resumes, and is reported lost if its runner then dies", () => {
  const recovery = new Recovery(() => true);
  const calls = [{ id: "a", name: "bash", arguments: "" }];
  const apply = (event: any) => recovery.apply(event);
  apply({ type: "assistant_message", tool_calls: calls });
  apply({ type: "approval_requested", subject: { kind: "tool", call_id: "a" } });
  apply({ type: "checkpoint", call_id: null });
  expect(recovery.settle(calls)).toEqual([]);
  apply({ type: "tool_started", call_id: "a" });
  expect(recovery.settle(calls)).toMatchObject([{ outcome: "interrupted" }, { type: "rolled_back", call_ids: ["a"] }]);
});
