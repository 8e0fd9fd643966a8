import { type ChatRequest, type Turn, turnNumber } from "./scripted-model.ts";

const runTests = {
  name: "bash",
  arguments: { command: "node --test --test-reporter=tap | grep -E '^(not ok|ok|# (pass|fail))'; exit $PIPESTATUS" },
};

const steps: Turn[] = [
  { text: "First I will see the failure for myself.", calls: [runTests] },
  {
    calls: [
      { name: "read", arguments: { path: "split.js" } },
      { name: "read", arguments: { path: "split.test.js" } },
    ],
  },
  {
    text: "Rounding down drops the remainder. I will hand it out, one cent each.",
    calls: [
      {
        name: "edit",
        arguments: {
          path: "split.js",
          old_string: "() => share",
          new_string: "(_, index) => share + (index < cents % people ? 1 : 0)",
        },
      },
    ],
  },
  { calls: [runTests] },
];

const OVER =
  "This is a script, so I cannot take requests. Try `/diff` or `/undo`, or run `agent` to choose a real model.";

/** The calls are fixed. The last word is not: it reports what the tests really printed. */
export function demoTurn(request: ChatRequest): Turn {
  const turn = turnNumber(request);
  if (turn !== steps.length) return steps[turn] ?? { text: OVER };
  const printed = String(request.messages.findLast(({ role }) => role === "tool")?.content).trim();
  const verdict = /^# fail 0$/m.test(printed)
    ? "`split()` now hands out the leftover cents."
    : "The fix is not confirmed.";
  return { text: `${verdict} The tests print:\n\n\`\`\`\n${printed}\n\`\`\`` };
}
