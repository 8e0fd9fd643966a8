import { afterAll, afterEach, beforeAll, expect } from "vitest";
import type { Command } from "../support/agent.ts";
import { useRig } from "../workspace/rig.ts";
import { checkSession } from "./checks.ts";
import { counting, PROJECT } from "./counting.ts";
import { type Fleet, type FleetOptions, startFleet } from "./fleet.ts";

/** One fleet for all the tests of a file. None may leave an error in a service's log that it did not expect. */
export function useFleet(options: FleetOptions, expectedErrors = /$^/) {
  const fleet = {} as Fleet;
  useRig();
  beforeAll(async () => void Object.assign(fleet, await startFleet(options)));
  afterEach(() => expect(fleet.errors().filter((line) => !expectedErrors.test(line))).toEqual([]));
  afterAll(() => fleet.close());
  return fleet;
}

export const exec = (fleet: Fleet, project = fleet.user.project(PROJECT)) =>
  fleet.agent(["exec", "--auto", "--json", "line"], project);

/** Waits until a command has printed this many more events of a type. */
export function printsMore(command: Command, count: number, type: string) {
  const mark = `"type":"${type}"`;
  const goal = command.stdout.split(mark).length - 1 + count;
  return command.printed({ exec: (text: string) => (text.split(mark).length > goal ? [] : null) } as RegExp);
}

/** Checks the session of an `agent exec` and what it printed, and returns the log. */
export async function checkExec(fleet: Fleet, command: Command) {
  const { code, stderr, events, result } = await command.done();
  expect(code, `${stderr}\n${JSON.stringify(result)}`).toBe(0);
  return checkSession(fleet.client, result.session_id, events);
}

/** Runs `agent exec` on a model that counts from before `trouble` until a few steps after it. Returns the checked log. */
export async function countThrough(fleet: Fleet, trouble: (command: Command) => Promise<unknown>) {
  let done = false;
  fleet.model.script = counting(() => done);
  const command = exec(fleet);
  await printsMore(command, 2, "checkpoint");
  await trouble(command);
  await printsMore(command, 3, "tool_result");
  done = true;
  return checkExec(fleet, command);
}
