import { parseConfigFile } from "../../protocol/config-file.ts";
import { isKind, messageOf } from "../../protocol/errors.ts";
import { UsageError } from "../exit.ts";
import { Config } from "./schema.ts";

export function parseConfig(text: string, path: string): Config {
  try {
    return parseConfigFile(Config, text, path);
  } catch (error) {
    throw isKind(error, "invalid") ? new UsageError(messageOf(error)) : error;
  }
}
