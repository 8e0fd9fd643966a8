import { type Amount, type Cap, type Price, Scope } from "../../protocol/budgets.ts";
import type { EventOf, Usage } from "../../protocol/events.ts";
import { DAY_MS } from "../../protocol/limits.ts";
import { costOf } from "../../protocol/money.ts";
import { rootOf } from "../children/ties.ts";
import type { Draft } from "../sessions/draft.ts";
import type { SessionRecord } from "../sessions/record.ts";
import type { Sql, Write } from "../store/database.ts";
import type { Tables } from "../store/tables.ts";

/*
 * A running job's spending is kept in its session's row, which each step writes anyway. It moves to the `spending`
 * table when the lease or the day ends. So spending is always counted, and costs a step no query.
 */

/** The part of a session's state that budgets need. */
export interface Meter {
  /** Of the model under this lease. */
  price?: Price;
  /** That model's name, and the prices of the others that the job may use. */
  model?: string;
  others?: Record<string, Price>;
  /** What the session's own prompts allow it in total. */
  cap?: Cap;
  /** The last reservation made under this lease. */
  granted?: { attempt: number; output_tokens: number };
}

export const emptyTab = { tab_day: 0, tab_tokens: 0, tab_micros: 0, reserved_tokens: 0, reserved_micros: 0 };

/** Keeps sums within the databases' integers, whatever a provider reports. */
const MOST_PER_CALL = 1e12;

export const dayOf = (at: number) => Math.floor(at / DAY_MS);

export type Spender = Pick<SessionRecord, "id" | "root" | "owner" | "project">;

export const nameIn = (scope: Scope, spender: Spender) =>
  ({ session: rootOf(spender), user: spender.owner, project: spender.project })[scope];

export function amountOf(price: Price | undefined, usage: Omit<Usage, "reasoning_tokens">): Amount {
  return {
    tokens: Math.min(usage.input_tokens + usage.output_tokens, MOST_PER_CALL),
    cost_micros: price ? Math.min(costOf(price, usage), MOST_PER_CALL) : 0,
  };
}

function moveTab({ session, spending }: Draft): void {
  const { tab_day: day, tab_tokens: tokens, tab_micros: cost_micros } = session;
  if (tokens === 0) return;
  for (const scope of Scope.options) spending.push({ scope, name: nameIn(scope, session), day, tokens, cost_micros });
  session.tab_tokens = session.tab_micros = 0;
}

/** Ends the reservation, if there is one, and spends `amount` in its place. */
export function spend(draft: Draft, amount: Amount): void {
  const { session } = draft;
  const today = dayOf(Date.now());
  if (session.tab_day !== today) moveTab(draft);
  session.tab_day = today;
  session.tab_tokens += amount.tokens;
  session.tab_micros += amount.cost_micros;
  session.reserved_tokens = session.reserved_micros = 0;
}

/** Nobody knows what an unanswered call cost, so it is taken to have cost all that it could. */
export function forfeit(draft: Draft): void {
  const { reserved_tokens: tokens, reserved_micros: cost_micros } = draft.session;
  if (tokens > 0) spend(draft, { tokens, cost_micros });
}

export function priceIn({ price, model: own, others = {} }: Meter, model = own): Price | undefined {
  if (model === own) return price;
  return model && Object.hasOwn(others, model) ? others[model] : undefined;
}

/** Spends what a reply used, and gives the message with its cost. */
export function settle<Used extends EventOf<"assistant_message" | "model_used">>(draft: Draft, message: Used): Used {
  const price = priceIn(draft.session.state.meter ?? {}, message.model);
  const amount = amountOf(price, message.usage);
  spend(draft, amount);
  return { ...message, cost_micros: price && amount.cost_micros };
}

/** Closes the tab of each session whose lease has ended, in whatever way. */
export function closeTabs(tx: Sql, drafts: Draft[]): Write[] {
  const sums = new Map<string, Tables["spending"]>();
  for (const draft of drafts) {
    if (draft.session.job !== "leased") {
      forfeit(draft);
      moveTab(draft);
    }
    for (const row of draft.spending) {
      const key = `${row.scope} ${row.name} ${row.day}`;
      const { tokens = 0, cost_micros = 0 } = sums.get(key) ?? {};
      sums.set(key, { ...row, tokens: tokens + row.tokens, cost_micros: cost_micros + row.cost_micros });
    }
  }
  if (sums.size === 0) return [];
  // In one order, so that two transactions cannot deadlock.
  const rows = [...sums].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
  return [
    tx
      .insertInto("spending")
      .values(rows)
      .onConflict((conflict) =>
        conflict.columns(["scope", "name", "day"]).doUpdateSet((eb) => ({
          tokens: eb("spending.tokens", "+", eb.ref("excluded.tokens")),
          cost_micros: eb("spending.cost_micros", "+", eb.ref("excluded.cost_micros")),
        })),
      ),
  ];
}
