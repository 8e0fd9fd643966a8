import type { Amount, Price, Use, Wanted } from "../../protocol/budgets.ts";
import { formatCost } from "../../protocol/money.ts";
import { type Applying, describeBudget } from "./applying.ts";
import { amountOf } from "./tab.ts";

/** A reply cut shorter than this would cost its input and do no work. */
const LEAST_OUTPUT_TOKENS = 256;
const UNITS = ["tokens", "cost_micros"] as const;

type Decision =
  | { status: "granted"; output_tokens: number; amount: Amount }
  | { status: "waiting" }
  | { status: "refused"; message: string };

/**
 * A reply is shortened to fit what has not been spent. It is never shortened for others' reservations, most of which
 * come back: it waits for them.
 */
export function decide(budgets: (Applying & Use)[], price: Price | undefined, wanted: Wanted): Decision {
  const limits = budgets.flatMap((budget) =>
    UNITS.flatMap((unit) => {
      const limit = budget[unit];
      return limit === null ? [] : [{ budget, unit, limit, left: limit - budget.spent[unit] }];
    }),
  );
  const amountFor = (output_tokens: number) =>
    amountOf(price, { ...wanted, output_tokens, cached_tokens: 0, cache_write_tokens: wanted.input_tokens });
  const passedBy = (amount: Amount) => limits.find(({ unit, left }) => amount[unit] > left);

  let fits = Math.min(LEAST_OUTPUT_TOKENS, wanted.output_tokens);
  const least = amountFor(fits);
  const passed = passedBy(least);
  if (passed) {
    const { budget, unit, limit } = passed;
    const show = (value: number) => (unit === "tokens" ? `${value} tokens` : formatCost(value));
    const facts = `${show(budget.spent[unit])} of ${show(limit)} spent, and the next model call needs room for ${show(least[unit])}`;
    return {
      status: "refused",
      message: `The run stopped at ${describeBudget(budget)}: ${facts}. ${nextStep(budget, unit)}`,
    };
  }

  for (let most = wanted.output_tokens; fits < most; ) {
    const middle = Math.ceil((fits + most) / 2);
    if (passedBy(amountFor(middle))) most = middle - 1;
    else fits = middle;
  }
  const amount = amountFor(fits);
  const crowded = limits.some(({ budget, unit, left }) => amount[unit] + budget.reserved[unit] > left);
  return crowded ? { status: "waiting" } : { status: "granted", output_tokens: fits, amount };
}

function nextStep({ own, period }: Applying, unit: keyof Amount): string {
  if (own)
    return `Send a follow-up prompt with a higher ${unit === "tokens" ? "--max-tokens" : "--max-cost"} to go on.`;
  const renewal = period === "total" ? "" : `, or wait for the next ${period} (UTC)`;
  return `Have an admin raise it with \`agent budgets set\`${renewal}, then send a follow-up prompt.`;
}
