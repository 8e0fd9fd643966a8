import { UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";
import { print, say } from "../output/print.ts";
import { counted } from "../output/units.ts";
import { reportDelivery } from "../run/report.ts";
import { openTreeWriter } from "../tree/apply.ts";
import { locateTree } from "../tree/locate.ts";

export default async function accept(
  paths: string[],
  options: { all?: boolean; discard?: boolean; cwd: string },
): Promise<void> {
  const writer = openTreeWriter({ tree: await locateTree(options.cwd), home: agentHome() });
  const held = writer.listHeld();
  const unknown = paths.find((path) => !held.some((change) => change.path === path));
  if (unknown) throw new UsageError(`No change to ${unknown} is waiting. List them with: agent accept`);

  const chosen = options.all ? held : held.filter(({ path }) => paths.includes(path));
  if (!held.length) say("No changes are waiting.");
  else if (!chosen.length) {
    for (const { path, reason, aside } of held)
      print(`${path}: ${reason}\n    ${aside ? `The agent's version: ${aside}` : "The agent deleted it."}`);
    say("Read each, then run: agent accept PATH (or --all; add --discard to drop them)");
  } else if (options.discard) {
    writer.discardHeld(chosen);
    say(`Dropped ${counted(chosen.length, "change")}.`);
  } else {
    const applied = await writer.acceptHeld(chosen);
    say(`Let in ${counted(applied.written.length + applied.merged.length, "change")}.`);
    reportDelivery(applied);
  }
}
