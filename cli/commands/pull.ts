import type { StoredEvent } from "../../protocol/events.ts";
import { describeMove, isActive } from "../../protocol/summary.ts";
import { loadConfig } from "../config/load.ts";
import { operatorSettings } from "../config/operator.ts";
import { connect } from "../connect.ts";
import { exitCodes, UsageError } from "../exit.ts";
import { findSession } from "../find-session.ts";
import { agentHome } from "../home.ts";
import { print, say } from "../output/print.ts";
import { counted } from "../output/units.ts";
import { GO_ON, moveSession } from "../remote/move.ts";
import { naming } from "../remote/naming.ts";
import { logToPull, type PullParts, pullInto, startingPoint } from "../remote/pull.ts";
import { Source } from "../remote/source.ts";
import { Delivery } from "../run/delivery.ts";
import { markDelivered } from "../run/delivery-cursor.ts";
import { modeIn } from "../run/mode.ts";
import type { Delivered } from "../run/outcomes.ts";
import { reportDelivery } from "../run/report.ts";
import { isDelivered } from "../run/same-tree.ts";
import type { TaskOptions } from "../run/task.ts";
import { locateTree } from "../tree/locate.ts";
import exec from "./exec.ts";

type Options = TaskOptions & { continue?: boolean; force?: boolean };

/** False if the user has something to sort out. */
function report({ files, problem, ...delivered }: Delivered & { files: number; problem?: string }): boolean {
  if (files || !(delivered.branch || problem)) {
    say(files ? `Pulled changes to ${counted(files, "file")}.` : "There is nothing new to pull.");
  }
  reportDelivery(delivered);
  if (problem) say(problem);
  const isClean = !delivered.conflicts.length && !delivered.refused.length && !problem;
  if (!isClean) process.exitCode = exitCodes.failed;
  return isClean;
}

async function pullChanges(parts: PullParts, log: StoredEvent[]): Promise<boolean> {
  return parts.session.workspace.kind === "none" || report(await pullInto(parts, log));
}

async function moveHere(parts: PullParts, source: Source, options: Options): Promise<void> {
  const { home, session: old, tree } = parts;
  const config = await loadConfig(home, tree.root);
  await startingPoint(parts, source.log);
  let isClean = true;
  const { session, settings } = await moveSession({
    source,
    to: await connect({}),
    url: null,
    opening: {
      workspace: old.workspace.kind === "none" ? old.workspace : tree.source,
      operator: operatorSettings(config),
    },
    chosen: { model: options.model, mode: modeIn(options) },
    async onCopied({ session, seq }) {
      isClean = await pullChanges(parts, source.log);
      markDelivered(home, session, seq);
    },
  });
  if (source.isUnfinished && isClean) {
    say(`It goes on here as ${session}, in the mode ${settings.mode}.`);
    const ask = options.ask ?? source.run.settings?.approvals === "ask";
    return exec([GO_ON], { ...options, ...settings, auto: false, ask, session, remote: undefined });
  }
  print(session);
  say(
    `The session is now on this machine. ${isClean ? "Go" : "Sort out the files above, then go"} on with: agent --resume ${session}`,
  );
}

export default async function pull(prefix: string, options: Options): Promise<void> {
  const { remote, force } = options;
  if (options.continue && !remote)
    throw new UsageError("--continue moves a session here from a server. Name that with --remote.");
  const home = agentHome();
  const [client, tree] = await Promise.all([connect(options), locateTree(options.cwd ?? ".")]);
  const session = await findSession(client, prefix);
  const { id, workspace, moved_to, status, last_seq } = session;
  const isOwn = isDelivered(session, remote) && workspace.kind === "tree" && workspace.key === tree.source.key;
  if (moved_to && (isOwn || options.continue)) {
    const next = moved_to.url ? ` Run: agent pull ${naming(moved_to.url, moved_to.session)}` : "";
    throw new UsageError(`Session ${id} ${describeMove(moved_to)}.${next}`);
  }
  const parts = { client, home, session, tree, force };
  if (options.continue) return moveHere(parts, await Source.read(client, session), options);
  if (workspace.kind === "none") throw new UsageError(`Session ${id} is a chat, and has no files.`);

  if (isOwn) {
    const delivery = new Delivery({ client, home, session: id, tree });
    await delivery.catchUp(last_seq);
    report({ ...(await delivery.finish()), files: delivery.outcomes.files });
  } else await pullChanges(parts, await logToPull(client, session));
  if (isActive(status)) say("Its run is still under way. Pull again for the rest.");
  if (moved_to) say(`The session ${describeMove(moved_to)}.`);
}
