import { onTestFinished } from "vitest";
import { Machine } from "./agent.ts";
import { type ScriptedTurn, scriptedModel } from "./model.ts";

export const call = (name: string, args: object | string) => ({ calls: [{ name, arguments: args }] });
export const bash = (command: string, more = {}) => call("bash", { command, ...more });
export const answer = (text = "Done.") => ({ text });

/** A scripted model that lasts as long as the test. */
export async function script(...turns: ScriptedTurn[]) {
  const model = await scriptedModel(turns);
  onTestFinished(() => model.close());
  return model;
}

/** A machine that lasts as long as the test. */
export function ownMachine(env?: NodeJS.ProcessEnv) {
  const machine = new Machine(env);
  onTestFinished(() => machine.close());
  return machine;
}

/** A turn that the model holds back until the test lets it go. */
export function held(turn: ScriptedTurn) {
  let arrive = () => {};
  let release = () => {};
  const reached = new Promise<void>((resolve) => {
    arrive = resolve;
  });
  const released = new Promise<void>((resolve) => {
    release = resolve;
  });
  const play: ScriptedTurn = async (request) => {
    arrive();
    await released;
    return typeof turn === "function" ? turn(request) : turn;
  };
  return { play, reached, release };
}

export const ofType = (events: any[], type: string) => events.filter((event) => event.type === type);
