import assert from "node:assert/strict";
import { join } from "node:path";
import Libsql from "libsql";
import { startScriptedModel } from "../../cli/demo/scripted-model.ts";
import { localPaths } from "../../cli/local/paths.ts";
import { readState } from "../../cli/local/state.ts";
import { markDelivered } from "../../cli/run/delivery-cursor.ts";
import { Machine } from "../support/agent.ts";
import { succeeded } from "./checks.ts";
import { modelEnv } from "./contestants.ts";
import { type Meter, sized } from "./wide-meter.ts";

const EVENTS = Number(process.env.EVENTS ?? 1_000_000);
/** Of each run in the long session, and of each of the many sessions. */
const RUN_EVENTS = 100;

/** A run that reads and changes nothing, made from a real one's events. `@` stands for the run's number. */
function quietRun(real: any[]) {
  const of = (type: string) => real.find((event) => event.type === type);
  const steps = Array.from({ length: (RUN_EVENTS - 4) / 3 }, (_, step) => {
    const call_id = `call-@-${step}`;
    const tool_calls = [{ id: call_id, name: "bash", arguments: `{"command":"npm test -- part${step}"}` }];
    return [
      { ...of("assistant_message"), text: `Next I check part${step} of task@.`, tool_calls },
      { ...of("tool_result"), call_id, output: "ok - a test that passes\n".repeat(8) },
      { type: "checkpoint", call_id, artifact: null, files: 0 },
    ];
  });
  return [
    { ...of("prompt"), text: "Go on with task@.", awaits_snapshot: false },
    of("run_started"),
    ...steps.flat(),
    { type: "compacted", kept_steps: 0, summary: "All is well so far.", tokens_before: 1000 },
    { ...of("run_finished"), changed_files: [], artifacts: [] },
  ];
}

/** Writes the events straight into the stopped installation: a million steps of a real run would take an hour. */
function fill(machine: Machine, session: string, runs: number, shape: "long" | "many") {
  const database = new Libsql(join(localPaths(machine.home).folder, "drydock.db"));
  const real = database
    .prepare("select json from events order by seq")
    .all()
    .map((row: any) => JSON.parse(row.json));
  database.exec("pragma synchronous = off; create temp table run (place integer primary key, type text, json text)");
  for (const [place, { seq: _seq, at: _at, ...event }] of quietRun(real).entries()) {
    const open = JSON.stringify(event)
      .replace(/"saw_seq":\d+/, '"saw_seq":^')
      .slice(0, -1);
    database.prepare("insert into run values (?, ?, ?)").run(place + 1, event.type, open);
  }
  const numbers = `with recursive numbers(n) as (select 0 union all select n + 1 from numbers where n + 1 < ${runs})`;
  const [id, before] =
    shape === "long" ? [`'${session}'`, `${real.length} + n * ${RUN_EVENTS}`] : ["printf('many%08d', n)", "0"];
  if (shape === "long")
    database.exec(`update sessions set last_seq = last_seq + ${runs * RUN_EVENTS}, unindexed_after = 0`);
  else {
    const own = {
      id,
      last_seq: RUN_EVENTS,
      unindexed_after: 0,
      created_at: "created_at - n - 1",
      updated_at: "updated_at - n - 1",
    };
    const columns = database
      .prepare("select name from pragma_table_info('sessions')")
      .all()
      .map(({ name }: any) => own[name] ?? name);
    database.exec(`${numbers} insert into sessions select ${columns} from numbers, sessions`);
  }
  const json = `replace(replace(json, '@', n), '^', ${before} + 1) || ',"seq":' || (${before} + place) || ',"at":${Date.now()}}'`;
  database.exec(`${numbers} insert into events select id, seq, type, length(json), json
    from (select ${id} as id, ${before} + place as seq, type, ${json} as json from numbers cross join run)`);
  database.exec("pragma wal_checkpoint(truncate)");
  database.close();
  if (shape === "long") markDelivered(machine.home, session, real.length + runs * RUN_EVENTS);
}

type Measure = (row: string, args: string[], expected: RegExp, code?: number) => Promise<void>;

async function withEvents(
  meter: Meter,
  shape: "long" | "many",
  use: (measure: Measure, session: string, machine: Machine) => Promise<void>,
) {
  let asked = 0;
  const write = () => ({ calls: [{ name: "write", arguments: { path: `note-${asked}.txt`, content: "A note.\n" } }] });
  const model = await startScriptedModel(() => (++asked % 2 ? write() : { text: "Noted." }));
  const machine = new Machine(modelEnv(model.url));
  const cwd = machine.project();
  try {
    const { result } = await succeeded(machine.start(["exec", "--auto", "--json", "Write a note."], { cwd }), 60);
    await machine.run(["stop"]);
    fill(machine, result.session_id, sized(meter.size, EVENTS) / RUN_EVENTS, shape);
    await machine.run(["sessions"]);
    const pids = [readState(localPaths(machine.home))!.pid];
    const measure: Measure = async (row, args, expected, code) =>
      assert.match(await meter.command(row, machine, args, { pids, cwd, code }), expected);
    await use(measure, result.session_id, machine);
  } finally {
    await Promise.all([machine.close(), model.close()]);
  }
}

export const longLog = (meter: Meter) =>
  withEvents(meter, "long", async (measure, session) => {
    const row = (name: string) => `One session of ${EVENTS} events: ${name}`;
    await measure(row("the first search"), ["sessions", "search", "task7"], new RegExp(session));
    await measure(row("logs"), ["logs"], /The run finished/);
    await measure(row("sessions export"), ["sessions", "export", "--json"], /"run_finished"/);
    await measure(row("approve"), ["approve"], /waiting for no approval/);
    await measure(row("checkpoints"), ["checkpoints"], /npm test -- part31/);
    await measure(row("diff"), ["diff"], /\+A note/);
    await measure(row("undo"), ["undo"], /as they were at step 0/);
    // A log over the limit is refused.
    const isRefused = sized(meter.size, EVENTS) > 400_000;
    await measure(
      row("fork, or its refusal"),
      ["fork", session],
      isRefused ? /too long to fork/ : /Give it a task/,
      Number(isRefused),
    );
    await measure(row("a follow-up prompt"), ["exec", "--auto", "--session", session, "Another."], /Noted/);
    await measure(row("sessions rm"), ["sessions", "rm", session], /Deleted/);
  });

export const manySessions = (meter: Meter) =>
  withEvents(meter, "many", async (measure, _session, machine) => {
    const row = (name: string) => `${EVENTS / RUN_EVENTS} sessions: ${name}`;
    await measure(row("sessions"), ["sessions"], /many00000007/);
    await measure(row("the first search"), ["sessions", "search", "task7"], /many0000/);
    await measure(row("a later search"), ["sessions", "search", "task7"], /many0000/);
    await measure(row("gc"), ["gc"], /./);
    const file = join(machine.root, "backup");
    await measure(row("backup"), ["backup", file], /Saved/);
    const env = { AGENT_HOME: join(machine.root, "restored") };
    assert.match(await meter.command(row("restore"), machine, ["restore", file], { env }), /Restored/);
  });
