import fc from "fast-check";
import { expect, it } from "vitest";
import { decide } from "../../control-plane/budgets/decide.ts";
import { costOf, formatCost } from "../../protocol/money.ts";
import { noUsage } from "../../protocol/summary.ts";
import { boundInput } from "../../runner/agent/budget.ts";
import { encodeRequest } from "../../runner/models/chat/request.ts";
import type { Message } from "../../runner/models/model.ts";
import { PRICE } from "./rig.ts";

const seeded = { seed: 3, numRuns: 500 };

it("prices cached input apart, with no floating-point drift, and rounds up", () => {
  expect(costOf(PRICE, { input_tokens: 1000, cached_tokens: 400, output_tokens: 50 })).toBe(1200 + 200 + 500);
  expect(costOf({ input: 0.1, output: 0 }, { ...noUsage, input_tokens: 30 })).toBe(3);
  expect(costOf({ input: 0.1, output: 0 }, { ...noUsage, input_tokens: 1 })).toBe(1);
  expect(costOf(PRICE, { ...noUsage, input_tokens: 10, cached_tokens: 99 })).toBe(5);
  expect([0, 4213, 12_500_000].map(formatCost)).toEqual(["0.00", "0.004213", "12.50"]);
});

it("grants the longest reply that fits every budget, and waits only for what is reserved", () => {
  const amount = fc.record({ tokens: fc.nat(20_000), cost_micros: fc.nat(100_000) });
  const limits = { tokens: fc.option(fc.nat(80_000)), cost_micros: fc.option(fc.nat(500_000)) };
  const budgets = fc.array(fc.record({ ...limits, spent: amount, reserved: amount }), { minLength: 1, maxLength: 3 });
  const seen = new Set<string>();
  const property = fc.property(budgets, fc.nat(9000), fc.integer({ min: 1, max: 20_000 }), (given, input, output) => {
    const named = given.map((budget) => ({ scope: "user", name: "a", period: "day", ...budget }) as const);
    const fits = (out: number, held: number) =>
      given.every(
        ({ tokens, cost_micros, spent, reserved }) =>
          spent.tokens + held * reserved.tokens + input + out <= (tokens ?? Infinity) &&
          spent.cost_micros + held * reserved.cost_micros + 2 * input + 10 * out <= (cost_micros ?? Infinity),
      );
    const decision = decide(named, PRICE, { attempt: 1, input_tokens: input, output_tokens: output });
    seen.add(decision.status);
    expect(decision.status === "refused").toBe(!fits(Math.min(256, output), 0));
    if (decision.status === "waiting") expect(fits(output, 1)).toBe(false);
    if (decision.status !== "granted") return;
    expect(fits(decision.output_tokens, 1)).toBe(true);
    expect(decision.output_tokens === output || !fits(decision.output_tokens + 1, 0)).toBe(true);
  });
  fc.assert(property, seeded);
  expect(seen.size).toBe(3);
});

it("bounds the input of a provider that makes a token of every byte that it decodes", () => {
  const text = fc.string({ unit: "binary", maxLength: 40 });
  const call = fc.record({ id: text, name: text, arguments: fc.oneof(text, fc.json()) });
  const message: fc.Arbitrary<Message> = fc.oneof(
    fc.record({ role: fc.constant("user" as const), text }),
    fc.record({ role: fc.constant("tool" as const), call_id: text, text }),
    fc.record({ role: fc.constant("assistant" as const), text, reasoning: text, tool_calls: fc.array(call) }),
  );
  const tools = [{ name: "bash", description: "Runs a command", parameters: {} }];
  const counted = (input: any) => Buffer.byteLength(String(encodeRequest("m", input, "").body).replace(/\\(.)/g, "$1"));
  const property = fc.property(text, fc.array(message), fc.array(message), (system, earlier, later) => {
    const first = { system, tools, messages: earlier };
    const last = { input: first, usage: { ...noUsage, input_tokens: counted(first) } };
    expect(boundInput(first, undefined)).toBeGreaterThanOrEqual(counted(first));
    for (const next of [{ messages: [...earlier, ...later] }, { messages: later }, { system: system.repeat(9) }]) {
      expect(boundInput({ ...first, ...next }, last)).toBeGreaterThanOrEqual(counted({ ...first, ...next }));
    }
    expect(boundInput(first, last)).toBe(counted(first));
  });
  fc.assert(property, seeded);
});
