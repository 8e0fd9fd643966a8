import { parse } from "yaml";
import { z } from "zod";
import { DrydockError, messageOf, requireKnownFormat } from "./errors.ts";

/** A key with nothing after it, as is left when its entries are commented out, is as good as absent. */
const withoutEmpty = (_key: unknown, value: unknown) => value ?? undefined;

const FORMAT = 1;
const Versioned = z.object({ version: z.int() });

/** The settings as written, with no defaults filled in, once they are known to fit the schema. */
export function parseConfigFile<Schema extends z.ZodObject>(schema: Schema, text: string, path: string) {
  let written: z.input<Schema>;
  try {
    // The parser ends no line at a lone CR, so a first comment would swallow every setting.
    const lines = text.replace(/\r\n?/g, "\n");
    // A warning would print the file's own bytes, control characters and all.
    written = parse(lines, withoutEmpty, { logLevel: "error" }) ?? {};
  } catch (error) {
    throw new DrydockError("invalid", `${path} is not valid YAML. Correct it and try again.\n${messageOf(error)}`);
  }
  const version = Versioned.safeParse(written).data?.version;
  requireKnownFormat(path, version ?? FORMAT, FORMAT);
  if (version === FORMAT) Reflect.deleteProperty(written, "version");
  const checked = schema.safeParse(written);
  if (checked.success) return written;
  throw new DrydockError(
    "invalid",
    `${path} has settings that cannot be used. Correct them and try again.\n${z.prettifyError(checked.error)}`,
  );
}
