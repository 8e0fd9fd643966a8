import { onTestFinished } from "vitest";
import type { Machine } from "../support/agent.ts";
import { scriptedModel } from "../support/model.ts";
import { bash, ofType } from "../support/scenario.ts";

/** Each run of it leaves another stamp, in an ignored folder and in the home folder. */
export const INSTALL =
  "mkdir -p node_modules/dep ~/.m2 && cat /proc/sys/kernel/random/uuid | tee ~/.m2/stamp > node_modules/dep/stamp";
export const STAMP = "cat node_modules/dep/stamp";

export const files = (config: object = { setup: INSTALL }, more = {}) => ({
  ".agent/config.yaml": JSON.stringify(config),
  "package.json": "{}\n",
  "index.js": "1\n",
  ...more,
});

/** A model that runs each prompt as a command, and answers with its output. `pause` comes between the two. */
export async function obedientModel(pause: (output: string) => unknown = () => {}) {
  const turn = async ({ messages }: any) => {
    const said = messages.filter(({ content }: any) => !String(content).startsWith("<runtime-notice>")).at(-1);
    if (said.role === "user") return bash(said.content);
    await pause(said.content);
    return { text: said.content };
  };
  const model = await scriptedModel(Array(40).fill(turn));
  onTestFinished(() => model.close());
  return model;
}

export function summary({ events, result, ...rest }: Awaited<ReturnType<Machine["run"]>>) {
  return {
    ...rest,
    result,
    id: result?.session_id,
    output: result?.final_text?.trim(),
    changed: result?.changed_files,
    ranSetup: ofType(events, "progress").some(({ text }) => text.startsWith("Setting up")),
    notices: ofType(events, "notice").map(({ text }) => text),
  };
}

/** Gives the function that runs a command as one prompt in a directory. */
export const prompter =
  (machine: Machine, cwd: string, env: NodeJS.ProcessEnv) =>
  async (command: string, ...flags: string[]) =>
    summary(await machine.run(["exec", "--auto", "--json", ...flags, command], { cwd, env }));
