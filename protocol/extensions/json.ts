import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { isObject } from "../is-object.ts";

/** Comments and trailing commas are allowed. An error never quotes the file. */
export function objectIn(text: string): Record<string, unknown> {
  const errors: ParseError[] = [];
  const value = parse(text, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  const [error] = errors;
  if (error) {
    const line = text.slice(0, error.offset).split("\n").length;
    throw new Error(`line ${line} is not valid JSON (${printParseErrorCode(error.error)})`);
  }
  if (!isObject(value)) throw new Error("it is not a JSON object");
  return value;
}
