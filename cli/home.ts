import { existsSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import { requireKnownFormat } from "../protocol/errors.ts";

/** Of the folder's layout, and of the files in it that have no version of their own. */
const FORMAT = 1;

/** All local state lives here. A later format announces itself in the file `format`. */
export function agentHome(): string {
  const home = resolve(process.env.AGENT_HOME || join(homedir(), ".drydock"));
  const marker = join(home, "format");
  if (existsSync(marker)) requireKnownFormat(home, Number(readFileSync(marker, "utf8")), FORMAT);
  return home;
}
