import { lstatSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { createInterface } from "node:readline";
import { projectConfigPath } from "../config/load.ts";
import { UsageError } from "../exit.ts";
import { proposeConfig } from "../init/propose.ts";
import { print, say } from "../output/print.ts";
import { locateTree } from "../tree/locate.ts";

async function agreed(question: string): Promise<boolean> {
  if (!process.stdin.isTTY) return false;
  process.stderr.write(question);
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  return /^y(es)?$/i.test(value.trim());
}

export default async function init({ cwd, yes }: { cwd: string; yes?: boolean }): Promise<void> {
  const { root } = await locateTree(cwd);
  const path = projectConfigPath(root);
  const config = proposeConfig(root);
  print(config.trimEnd());

  // A repository could make the folder a link to anywhere.
  if (lstatSync(dirname(path), { throwIfNoEntry: false })?.isDirectory() === false) {
    throw new UsageError(`${dirname(path)} is not a plain folder, so nothing was written. Move it out of the way.`);
  }
  if (lstatSync(path, { throwIfNoEntry: false })) {
    return say(`\n${path} exists, and is left as it is. Copy what you want from the above.`);
  }
  if (!yes && !(await agreed("\nWrite this to .agent/config.yaml? [y/N] "))) {
    return say("\nNothing was written. To write it, run: agent init --yes");
  }
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, config, { flag: "wx" });
  say(
    `\nWrote ${path}. Commit it, so that remote sessions use it too. To let its commands run unasked: agent trust grant`,
  );
}
