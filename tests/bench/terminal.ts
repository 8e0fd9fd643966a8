import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { RunnerEvent } from "../../protocol/events.ts";
import { said, startJob } from "../control-plane/driver.ts";
import { Machine, scratch } from "../support/agent.ts";
import { ADMIN_TOKEN, startTestPlane } from "../support/control-plane.ts";
import { scriptedModel } from "../support/model.ts";
import { within } from "./checks.ts";
import { contestants, modelEnv } from "./contestants.ts";
import { MODEL_PORT } from "./instant-model.ts";
import { repository } from "./race.ts";
import { median, medianTime, percentile, type Report } from "./report.ts";

const RUNS = Number(process.env.RUNS ?? 5);
const EVENTS = 10_000;
const FRAME_MS = 1000 / 60;
const REST_MS = 1000;
const MODEL_URL = `http://127.0.0.1:${MODEL_PORT}/v1`;

interface Pane {
  /** Types the text, and gives the time until the program has written `awaited`. */
  time(text: string, awaited: string): Promise<number>;
}

/** Runs the program in tmux, whose control mode passes keys and output with no process started for each. */
async function inPane<Result>(
  argv: string[],
  env: NodeJS.ProcessEnv,
  cwd: string,
  use: (pane: Pane) => Promise<Result>,
) {
  const folder = scratch("pane");
  // The terminal's own echo is off, so whatever appears was drawn by the program.
  const shell = ["sh", "-c", 'stty -echo; echo waiting; read go; exec "$@"', "sh", ...argv];
  const session = ["new-session", "-x", "120", "-y", "40", ...shell];
  const tmux = spawn("tmux", ["-u", "-C", "-f", "/dev/null", "-S", join(folder, "socket"), ...session], { cwd, env });
  let written = "";
  tmux.stdout.setEncoding("utf8").on("data", (text) => {
    written += text;
  });
  async function until(awaited: string) {
    while (!written.includes(awaited)) await once(tmux.stdout, "data");
  }
  async function time(text: string, awaited: string) {
    written = "";
    const started = performance.now();
    tmux.stdin.write(`send-keys -H ${Buffer.from(text).toString("hex").replace(/../g, "$& ")}\n`);
    await within(60, `Waiting for ${awaited}`, until(awaited));
    return performance.now() - started;
  }
  try {
    await within(10, "Starting tmux", until("waiting"));
    return await use({ time });
  } finally {
    tmux.stdin.end("kill-server\n");
    await once(tmux, "close");
    rmSync(folder, { recursive: true, force: true });
  }
}

/** The first run fills caches, and is not counted. */
async function medianOfRuns(run: () => Promise<number>) {
  const times: number[] = [];
  while (times.length <= RUNS) times.push(await sleep(REST_MS).then(run));
  return median(times.slice(1));
}

/** A word is typed as the program starts, and the clock stops when the program shows it. */
async function starts(report: Report, machine: Machine, cwd: string) {
  const pi = await contestants.pi();
  const { argv, env } = pi.prepare(MODEL_URL);
  const ready = (argv: string[], env: NodeJS.ProcessEnv) =>
    medianOfRuns(() => inPane(argv, env, cwd, (pane) => pane.time("\rzqxj", "zqxj")));
  const version = (...argv: string[]) =>
    medianTime(4 * RUNS, async () =>
      execFileSync(argv[0], [...argv.slice(1), "--version"], { env: machine.env, stdio: "pipe" }),
    );

  const theirs = report.put(
    "Ready for typing (ms)",
    "pi",
    await ready(argv.slice(0, argv.indexOf("-p")), env).finally(pi.close),
  );
  const ours = report.put(
    "Ready for typing (ms)",
    "Drydock",
    await ready(machine.program, { ...machine.env, ...modelEnv(MODEL_URL) }),
  );
  report.atMost("ready for typing in half of pi's time", ours, theirs / 2);

  const codex = report.put("--version (ms)", "Codex", await version("codex"));
  report.put("--version (ms)", "Node, with an empty script", await version(process.execPath, "/dev/null"));
  report.atMost(
    "--version in half of Codex's time",
    report.put("--version (ms)", "Drydock", await version(...machine.program)),
    codex / 2,
  );
}

function step(number: number): RunnerEvent[] {
  const id = `call-${number}`;
  const text = `Step **${number}** tries this:\n\n\`\`\`js\nconst value = compute(${number});\n\`\`\``;
  const tool_calls = [{ id, name: "bash", arguments: '{"command":"npm test"}' }];
  const output = `${"a line of a test's output\n".repeat(50)}end of ${id}`;
  return [
    { ...said(2), text, tool_calls } as RunnerEvent,
    { type: "tool_result", call_id: id, outcome: "ok", output, duration_ms: 1 },
  ];
}

async function attach(report: Report, machine: Machine) {
  const plane = await startTestPlane();
  try {
    const { session, append } = await startJob(plane);
    for (let first = 1; first <= EVENTS / 2; first += 250)
      await append(...Array.from({ length: 250 }, (_, n) => step(first + n)).flat());
    const argv = [...machine.program, "--remote", plane.url, "attach", session];
    const env = { ...machine.env, AGENT_TOKEN: ADMIN_TOKEN };
    const painted = await medianOfRuns(() =>
      inPane(argv, env, machine.root, (pane) => pane.time("\r", `end of call-${EVENTS / 2}`)),
    );
    report.atMost(
      "attach paints in 300 ms",
      report.put("Attach to 10,000 events, from launch (ms)", "Drydock", painted),
      300,
    );
  } finally {
    await plane.stop();
  }
}

async function flood(report: Report, machine: Machine, cwd: string) {
  const command = "while :; do seq -f 'flooding %g' 20000; sleep 0.01; done";
  const model = await scriptedModel([{ calls: [{ name: "bash", arguments: { command } }] }]);
  const env = { ...machine.env, ...model.env };
  const echoes = await inPane([...machine.program, "--auto", "Flood it"], env, cwd, async (pane) => {
    await pane.time("\r", "flooding 1");
    const times: number[] = [];
    for (let typed = "#"; typed.length <= 100; typed += "z")
      times.push(await sleep(37).then(() => pane.time(typed.slice(-1), `${typed}\\033`)));
    return times;
  }).finally(model.close);
  report.put("A key's echo under a flood, median (ms)", "Drydock", median(echoes));
  const late = report.put("A key's echo under a flood, 95th percentile (ms)", "Drydock", percentile(echoes, 0.95));
  report.atMost("keys echo within a frame", late, FRAME_MS);
}

export async function terminal(report: Report) {
  const machine = new Machine({ LANG: "C.UTF-8" });
  const cwd = repository(50);
  try {
    await starts(report, machine, cwd);
    await attach(report, machine);
    await flood(report, machine, cwd);
  } finally {
    await machine.close();
    rmSync(cwd, { recursive: true, force: true });
  }
}
