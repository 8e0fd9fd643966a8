import { z } from "zod";
import { MAX_ATTEMPTS } from "../../protocol/repair.ts";
import { isPrivateChannel } from "../../protocol/sign-in.ts";
import { UsageError } from "../exit.ts";
import { amountOfMoney } from "../usage/values.ts";

const text = z.string().optional();

/** As in deploy/action/action.yml, which also has the defaults. */
export const Inputs = z.object({
  check: text,
  hint: text,
  remote: z.string().refine(isPrivateChannel, "write an https URL").optional(),
  audience: text,
  model: text,
  config: text,
  attempts: z.coerce.number().int().min(1).max(MAX_ATTEMPTS),
  "max-cost": text.transform((amount, context) => {
    try {
      return amount === undefined ? undefined : amountOfMoney(amount);
    } catch {
      context.addIssue("write an amount like 2.50");
      return z.NEVER;
    }
  }),
  deliver: z.enum(["pull-request", "commit", "comment", "none"]),
  drafts: z.stringbool(),
  "github-token": z.string(),
  "app-id": text,
  "app-private-key": text,
});
export type Inputs = z.infer<typeof Inputs>;

export function readInputs(): Inputs {
  const given = Object.keys(Inputs.shape).map((name) => [
    name,
    process.env[`INPUT_${name.toUpperCase()}`]?.trim() || undefined,
  ]);
  const { data, error } = Inputs.safeParse(Object.fromEntries(given));
  if (data) return data;
  throw new UsageError(
    error.issues.map(({ path, message }) => `The input ${path.join()} is wrong: ${message}.`).join("\n"),
  );
}
