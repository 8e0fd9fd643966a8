import assert from "node:assert/strict";
import { startScriptedModel, type Turn } from "../../cli/demo/scripted-model.ts";
import { localPaths } from "../../cli/local/paths.ts";
import { readState } from "../../cli/local/state.ts";
import { MiB } from "../../protocol/limits.ts";
import { Machine } from "../support/agent.ts";
import { succeeded } from "./checks.ts";
import { modelEnv } from "./contestants.ts";
import { type Meter, sized } from "./wide-meter.ts";

/** Yields the model's calls, and is given each one's result. */
type Script<Result = void> = Generator<Turn, Result, string>;

function* call(name: string, args: object, expected = /^/): Script<string> {
  const result = yield { calls: [{ name, arguments: args }] };
  assert.match(result, expected);
  return result;
}

function* background(command: string): Script {
  const [shell_id] = /sh_\w+/.exec(yield* call("bash", { command, background: true }))!;
  yield* call("bash", { command: "cat /tmp/ended" });
  while (!(yield* call("bash_output", { shell_id, wait_seconds: 60 })).endsWith("[exit code 0]"));
}

function* steps(meter: Meter, pids: () => number[], key: string): Script {
  function* timed(row: string, script: Script<unknown>): Script {
    const end = meter.begin(row, pids());
    yield* script;
    end();
  }
  const bytes = sized(meter.size, 500) * MiB;
  const lines = `yes 'a line of a build log, of the usual length' | head -c ${bytes}`;
  const cut = /bytes dropped here; read or grep(?!.*not kept)/s;
  const output = (row: string, command: string) => timed(`500 MiB of output: ${row}`, call("bash", { command }, cut));
  yield* call("bash", { command: "mkfifo /tmp/ended" });
  yield* output("lines", lines);
  yield* output("no newline", `head -c ${bytes} /dev/zero | tr '\\0' x`);
  // The key is put together in the sandbox, since a call that held it would be redacted.
  yield* output(
    "a secret in each KiB",
    `yes "$(printf '%01000d %s%s' 0 ${key.slice(0, 5)} ${key.slice(5)})" | head -c ${bytes}`,
  );
  yield* timed("500 MiB of output: in the background", background(`${lines}; echo > /tmp/ended`));

  const count = sized(meter.size, 1_300_000);
  const path = "large.txt";
  const line = (number: number) => `const value${number} = compute("entry");`.replace("=", "=".padEnd(5));
  const file = (row: string, name: string, args: object, expected: RegExp) =>
    timed(`A 50 MiB file: ${row}`, call(name, args, expected));
  yield* call("bash", { command: `seq -f '${line(0).replace("0", "%.0f")}' ${count} > ${path}` });
  yield* call("bash", { command: "true" });
  yield* file("read its end", "read", { path, offset: count }, new RegExp(`value${count} `));
  yield* file("grep", "grep", { pattern: `value${count} `, path }, /compute/);
  yield* file("edit", "edit", { path, old_string: line(count), new_string: "edited" }, /^Edited/);
  yield* file(
    "an edit that misses",
    "edit",
    { path, old_string: `${line(count - 1)} // gone`, new_string: "x" },
    /nearest text/,
  );
  const patch = `*** Begin Patch\n*** Update File: ${path}\n@@\n-${line(count - 1)}\n+patched\n*** End Patch`;
  yield* file("apply_patch", "apply_patch", { patch }, /large\.txt/);
  yield* call("bash", { command: `tail -n 2 ${path}` }, /^patched\nedited\n$/);
}

/** One run whose model works on large inputs. A row lasts from the call until the model has its result. */
export async function largeToolCalls(meter: Meter) {
  const model = await startScriptedModel(
    ({ messages }) => script.next(String(messages.at(-1)!.content)).value ?? ended(),
  );
  const env = modelEnv(model.url);
  const machine = new Machine(env);
  const pids = () => [readState(localPaths(machine.home))!.pid];
  const script = steps(meter, pids, `${env.OPENAI_API_KEY}`);
  let end = () => {};
  function ended() {
    end = meter.begin("A 50 MiB file: the run's patch and delivery", pids());
    return { text: "Done." };
  }
  try {
    await succeeded(machine.start(["exec", "--auto", "Go."], { cwd: machine.project() }), 600);
    end();
  } finally {
    await Promise.all([machine.close(), model.close()]);
  }
}
