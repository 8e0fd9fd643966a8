import { setTimeout as sleep } from "node:timers/promises";
import { type ChatRequest, type Turn, turnNumber } from "../../cli/demo/scripted-model.ts";

export const FILES = ["a.txt", "b.txt", "deep/c.txt"];
export const FIRST_LINE = "start\n";
/** The last of FILES is left for the model to make. */
export const PROJECT = { "a.txt": FIRST_LINE, "b.txt": FIRST_LINE, "deep/keep": "" };

/** Each runner process has a model key of its own, which holds its name. */
export const askerOf = ({ headers }: ChatRequest) => String(headers.authorization).replace("Bearer key-of-", "");

export const append = (line: string, file: string, after = "") => ({
  name: "bash",
  arguments: { command: `echo ${line} >> ${file}${after}` },
});

/**
 * A model whose steps append numbered lines, tagged with the session's first prompt. Its replies name the runner that
 * asked for them, which shows who wrote an event without trusting the control plane.
 */
export const counting =
  (isDone: (step: number) => boolean) =>
  async (request: ChatRequest): Promise<Turn> => {
    const step = turnNumber(request);
    const tag = request.messages.find(({ role }) => role === "user")?.content;
    const text = askerOf(request);
    await sleep(20 + (step % 3) * 40);
    if (isDone(step)) return { text };
    const calls = [append(`${tag}-${step}`, FILES[step % 3], step % 4 === 1 ? "; sleep 0.2" : "")];
    if (step % 5 === 2) calls.push(append(`${tag}-${step}-again`, FILES[0]));
    return { text, calls };
  };
