import { once } from "node:events";
import { expect, onTestFailed } from "vitest";
import type { Machine } from "../support/agent.ts";
import { openTerminal } from "../support/terminal.ts";

export const READY = /Describe a task|描述任务/;
export const ARMED = /❯ 1 {2}(Yes|允许)/;

/** A shell in a real terminal, with the built `agent` started in it. */
export function openUi(machine: Machine, words: string, options: Parameters<typeof openTerminal>[1] = {}) {
  const terminal = openTerminal(machine, { columns: 80, rows: 30, ...options });
  const { tmux, keys, output } = terminal;
  let last = "";
  onTestFailed(() => console.log(last));
  /** The scrollback and the screen. */
  const all = (...flags: string[]) => tmux("capture-pane", "-p", "-S", "-", ...flags);

  /** Looks again each time that something is written to the terminal. */
  async function until(holds: (text: string) => boolean) {
    for (;;) {
      last = all();
      expect(last, "A warning of Node's is on the screen").not.toMatch(/\(node:\d+\)/);
      if (holds(last)) return last;
      await once(output.child, "printed");
    }
  }
  const shows = (...patterns: (RegExp | string)[]) =>
    until((text) => patterns.every((each) => (typeof each === "string" ? text.includes(each) : each.test(text))));

  terminal.agent(words);
  return {
    ...terminal,
    all,
    until,
    shows,
    /** Types a line, and sends it once it is on the screen. */
    async enter(line: string) {
      keys("-l", line);
      await shows(`❯ ${line.slice(0, 40)}`);
      keys("Enter");
    },
    paste(text: string, { bracketed = true } = {}) {
      tmux("set-buffer", text);
      tmux("paste-buffer", ...(bracketed ? ["-p"] : []));
    },
    /** Waits until the shell has the terminal back, and says how the terminal then is. */
    async modes() {
      keys("clear; stty -a | tr ' ' '\\n' | grep -xE -e '-?(icanon|echo)' | xargs echo modes:", "Enter");
      const stty = /^modes: .*/m.exec(await shows(/^modes: /m))![0];
      return `${stty} ${tmux("display", "-p", "cursor=#{cursor_flag} wrap=#{wrap_flag} alternate=#{alternate_on}").trim()}`;
    },
  };
}

export const RESTORED = "modes: icanon echo cursor=1 wrap=1 alternate=0";

export const count = (text: string, part: string) => text.split(part).length - 1;

export const userTexts = ({ messages }: { messages: any[] }) =>
  messages.filter(({ role }) => role === "user").map(({ content }) => content);
