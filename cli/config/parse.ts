import { parse } from "yaml";
import { z } from "zod";
import { messageOf, requireKnownFormat } from "../../protocol/errors.ts";
import { UsageError } from "../exit.ts";
import { Config } from "./schema.ts";

/** A key with nothing after it, as is left when its entries are commented out, is as good as absent. */
const withoutEmpty = (_key: unknown, value: unknown) => value ?? undefined;

const FORMAT = 1;
const Versioned = z.object({ version: z.int() });

export function parseConfig(text: string, path: string): Config {
  let written: Config;
  try {
    written = parse(text, withoutEmpty) ?? {};
  } catch (error) {
    throw new UsageError(`${path} is not valid YAML. Correct it and try again.\n${messageOf(error)}`);
  }
  const version = Versioned.safeParse(written).data?.version;
  requireKnownFormat(path, version ?? FORMAT, FORMAT);
  if (version === FORMAT) Reflect.deleteProperty(written, "version");
  const checked = Config.safeParse(written);
  if (checked.success) return written;
  throw new UsageError(
    `${path} has settings that cannot be used. Correct them and try again.\n${z.prettifyError(checked.error)}`,
  );
}
