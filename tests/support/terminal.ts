import { execFileSync } from "node:child_process";
import { mkdtempSync } from "node:fs";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { Command, type Machine } from "./agent.ts";

/** A shell in a real terminal, for as long as the test lasts. `output` has all that is written to the screen. */
export function openTerminal(machine: Machine, { cwd = machine.root, env = {}, columns = 120, rows = 50 } = {}) {
  const folder = mkdtempSync(join(machine.root, "tmux-"));
  const [socket, fifo] = [join(folder, "socket"), join(folder, "output")];
  const options = { cwd, encoding: "utf8", env: { ...machine.env, ...env } } as const;
  const tmux = (...args: string[]) => execFileSync("tmux", ["-u", "-f", "/dev/null", "-S", socket, ...args], options);
  tmux("new-session", "-d", "-x", String(columns), "-y", String(rows), "sh");
  onTestFinished(() => void tmux("kill-server"));
  execFileSync("mkfifo", [fifo]);
  const output = new Command(["cat", fifo], { env: machine.env });
  tmux("pipe-pane", `cat > ${fifo}`);
  const keys = (...names: string[]) => tmux("send-keys", ...names);
  return {
    output,
    tmux,
    keys,
    agent: (words: string) => keys(`${machine.program.join(" ")} ${words}; echo "exit $?"`, "Enter"),
    screen: () => tmux("capture-pane", "-p"),
  };
}
