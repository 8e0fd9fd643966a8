import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { Machine } from "../support/agent.ts";
import { scriptedModel } from "../support/model.ts";
import { bash } from "../support/scenario.ts";
import { succeeded } from "./checks.ts";
import { median, type Report } from "./report.ts";

const PACKAGES = 1500;
const FILES_EACH = 20;
const FILE_BYTES = 10_500;
const LATER_SESSIONS = 5;
/** Long enough for the pool to refill, and far less than a person takes between two sessions. */
const PAUSE_MS = 2000;

/** The least that any install does: it downloads, resolves and builds nothing, so a real first session is slower. */
const INSTALL = `
const { mkdirSync, writeFileSync } = require("node:fs");
for (let p = 0; p < ${PACKAGES}; p++) {
  const folder = (p % 5 ? "node_modules" : process.env.HOME + "/.m2") + "/p" + p + "/lib";
  mkdirSync(folder, { recursive: true });
  for (let f = 0; f < ${FILES_EACH}; f++) writeFileSync(folder + "/" + f + ".js", require("node:crypto").randomBytes(${FILE_BYTES}));
}`;
const COUNT =
  "find node_modules ~/.m2 -name '*.js' -printf '%s\\n' | awk '{ bytes += $1 } END { printf \"%d %d\", NR, bytes }'";

/** From the start of `agent exec` until the model has the output of its first command, which reads a dependency. */
export async function setupCache(report: Report) {
  let readyAt = 0;
  const model = await scriptedModel([
    bash("wc -c < node_modules/p1/lib/0.js"),
    () => {
      readyAt = performance.now();
      return bash(`${COUNT}; rm -r node_modules/p1`);
    },
    (request) => ({ text: model.toolResults(request).join("") }),
  ]);
  const machine = new Machine(model.env);
  const files = PACKAGES * FILES_EACH;

  async function session(cwd: string) {
    const started = performance.now();
    const { stdout } = await succeeded(machine.start(["exec", "--auto", "Look"], { cwd }), 600);
    assert.equal(stdout.trim(), `${FILE_BYTES}\n${files} ${files * FILE_BYTES}`);
    return readyAt - started;
  }

  try {
    // Images are built and the background process is up before anything is timed.
    await succeeded(machine.start(["exec", "--auto", "Look"], { cwd: machine.project() }), 1800);
    const cwd = machine.project({
      ".agent/config.yaml": "setup: node install.js\n",
      "install.js": INSTALL,
      "package.json": "{}\n",
    });
    const put = (row: string, ms: number) =>
      report.put(row, `Ready (ms), with ${Math.floor((files * FILE_BYTES) / 2 ** 20)} MiB in ${files} files`, ms);
    const first = put("First session", await session(cwd));
    const second = put("Second session, at once", await session(cwd));
    const later = [];
    while (later.length < LATER_SESSIONS) later.push(await sleep(PAUSE_MS).then(() => session(cwd)));
    put(`Later sessions, ${PAUSE_MS / 1000} s apart (median)`, median(later));
    await machine.run(["stop"]);
    put("After agent stop, with no process or container up", await session(cwd));
    report.atMost("ms until a second session is ready", second, 1000);
    report.atLeast("times sooner than the first", first / second, 10);
  } finally {
    await machine.close();
    await model.close();
  }
}
