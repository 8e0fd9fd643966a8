import { spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { createProgram } from "../../cli/program.ts";
import { writeFiles } from "../support/agent.ts";
import { available } from "../support/programs.ts";
import { Laptop } from "./laptop.ts";

const laptop = new Laptop();
afterAll(() => laptop.close());

test("every visible command is offered, with its description", async () => {
  const program = createProgram();
  const { stdout } = await laptop.run(["__complete", "--", ""]);
  const visible = program.createHelp().visibleCommands(program);
  expect(stdout).toBe(visible.map((command) => `${command.name()}\t${command.description()}\n`).join(""));
});

const completed = {
  "sessions ren": "sessions rename",
  "exec --cwd sessions --mode acc": "exec --cwd sessions --mode accept-edits",
  "exec --mode=read": "exec --mode=read-only",
  "--cont": "--continue",
  "logs --debug": "logs --debug-log",
  "config get limits.st": "config get limits.steps",
  "backup some-": "backup some-file",
};

/** Types each line and a tab into a real shell on a terminal, and has it print what the line became. */
const TYPIST = `zmodload zsh/zpty
zpty shell $1
zpty -w shell $2
zpty -w shell 'echo re""ady'
zpty -r shell seen '*ready*'
for line in "\${@:3}"; do
  zpty -w shell "agent $line"$'\\t\\001''echo "<""<" '$'\\005'' ">"">"'
  zpty -r shell seen '*<< *>>*'
  print -r -- \${\${seen##*<< }%% >>*}
done
zpty -d shell`;

const lacks = (shell: string) => process.platform !== "linux" || !available(shell);

const starts = {
  bash: ["bash --norc --noprofile", 'eval "$(agent completion bash)"'],
  zsh: ["zsh -f", "bindkey -e; autoload compinit; compinit -u -D; source <(agent completion zsh)"],
};

function run(program: string, args: string[]) {
  writeFiles(laptop.root, { "bin/agent": `#!/bin/sh\nexec "${laptop.program.join('" "')}" "$@"\n`, "some-file": "" });
  chmodSync(join(laptop.root, "bin/agent"), 0o755);
  const env = { ...laptop.env, TERM: "xterm", PATH: join(laptop.root, "bin") + delimiter + laptop.env.PATH };
  return spawnSync(program, args, { cwd: laptop.root, env, encoding: "utf8", timeout: 50_000 })
    .stdout.trim()
    .split("\n");
}

test.skipIf(lacks("zsh")).each(Object.entries(starts))("a tab completes in %s", (_shell, start) => {
  const lines = run("zsh", ["-f", "-c", TYPIST, "typist", ...start, ...Object.keys(completed)]);
  expect(lines).toEqual(Object.values(completed).map((line) => `agent ${line}`));
});

test.skipIf(lacks("fish"))("fish completes", () => {
  const script = 'agent completion fish | source; for line in $argv; complete -C "agent $line"; end';
  const lines = run("fish", ["--no-config", "-c", script, "--", ...Object.keys(completed)]);
  expect(lines.map((line) => line.split("\t")[0])).toEqual(
    Object.values(completed).map((line) => line.split(" ").at(-1)),
  );
});
