import { InvalidArgumentError } from "commander";
import { MICROS } from "../../protocol/money.ts";

// Each reads the value of an option.

export const wholeNumber = (least: number, most: number) => (text: string) => {
  if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
};

export const tokenCount = wholeNumber(0, 1e15);

/** Gives millionths. */
export function amountOfMoney(text: string): number {
  if (/^\d{1,9}(\.\d{1,6})?$/.test(text)) return Math.round(Number(text) * MICROS);
  throw new InvalidArgumentError("Give an amount like 5 or 0.25, with no currency sign and at most six decimals.");
}

export const repeated = (value: string, earlier: string[] = []) => [...earlier, value];

export const commaList = (text: string) => text.split(",").map((each) => each.trim());
