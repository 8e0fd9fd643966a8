import { expect, test } from "vitest";
import { answer, bash, held, ownMachine, script } from "../support/scenario.ts";
import { PRICE } from "./rig.ts";

test("a budget set during a run stops it, and the session goes on under its own cap once that is removed", async () => {
  const thinking = held(bash("echo one > one.txt"));
  const model = await script(thinking.play, answer());
  const machine = ownMachine(model.env);
  const cwd = machine.project();
  const agent = (...args: string[]) => machine.run(args, { cwd });

  expect((await agent("exec", "--max-cost", "5", "Go.")).stderr).toMatch(/openai\/scripted has no price/);
  expect((await agent("exec", "--max-cost", "$5", "Go.")).code).toBe(2);
  machine.configure({ prices: { "openai/scripted": PRICE } });

  const running = machine.start(["exec", "--auto", "--json", "Go."], { cwd });
  await thinking.reached;
  expect((await agent("budgets", "set", "--user", "admin", "--per", "day", "--cost", "0.001")).code).toBe(0);
  thinking.release();
  const { code, result } = await running.done();
  const { usage, session_id } = result;
  expect({ code, ...result }).toMatchObject({
    code: 1,
    reason: "budget",
    error: expect.stringMatching(/daily budget of user admin/),
    changed_files: ["one.txt"],
    cost_micros: 2 * usage.input_tokens + 10 * usage.output_tokens,
  });
  const spent = `${usage.input_tokens + usage.output_tokens} tokens, cost ${result.cost_micros / 1e6}`;
  expect((await agent("budgets", "list")).stdout).toMatch(new RegExp(`user admin +day +cost 0.001 +${spent}`));
  expect((await agent("sessions")).stdout).toContain(` ${result.cost_micros / 1e6} `);

  await agent("budgets", "rm", "--user", "admin", "--per", "day");
  expect((await agent("exec", "--session", session_id, "--max-tokens", "10", "Go on.")).stderr).toMatch(/own cap/);
  const resumed = await agent("exec", "--session", session_id, "--max-tokens", "100000", "Go on.");
  expect(resumed).toMatchObject({ code: 0, stdout: "Done.\n", stderr: expect.stringMatching(/Cost 0\.\d+/) });
  expect(model.requests.map((request: any) => request.max_tokens)).toEqual([undefined, 16_384]);

  const before = (await agent("budgets", "list", "--json")).result.spent.total;
  expect((await agent("sessions", "rm", session_id.slice(0, 6))).stderr).toBe(`Deleted ${session_id}.\n`);
  expect((await agent("sessions")).stderr).toMatch(/no sessions/);
  expect((await agent("budgets", "list", "--json")).result.spent.total).toEqual(before);
  expect((await agent("gc")).stdout).toMatch(/^Deleted 0 expired sessions/);
});
