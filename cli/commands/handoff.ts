import type { Client } from "../../protocol/client.ts";
import { messageOf } from "../../protocol/errors.ts";
import { Restriction } from "../../protocol/policy.ts";
import type { Session } from "../../protocol/sessions.ts";
import { describeMove } from "../../protocol/summary.ts";
import { restrictionOf } from "../config/layers.ts";
import { loadConfig } from "../config/load.ts";
import { connect } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { findSession } from "../find-session.ts";
import { agentHome } from "../home.ts";
import { print, printJson, say } from "../output/print.ts";
import { GO_ON, moveSession } from "../remote/move.ts";
import { naming } from "../remote/naming.ts";
import { Pulled } from "../remote/pulled.ts";
import { Source } from "../remote/source.ts";
import { modeIn } from "../run/mode.ts";
import { isDelivered, requireSameTree } from "../run/same-tree.ts";
import { submit } from "../run/submit.ts";
import type { TaskOptions } from "../run/task.ts";
import { latestServer } from "../team/logins.ts";
import { readRepositoryConfig } from "../team/repository-trust.ts";
import { locateTree } from "../tree/locate.ts";

/** Moves a local session to a server. If it was working, it goes on there. `seq` is where its copied log ends. */
export async function handOff(local: Client, old: Session, options: TaskOptions & { remote: string }) {
  const { remote, shared, model, image } = options;
  if (old.moved_to) throw new UsageError(`Session ${old.id} ${describeMove(old.moved_to)}. Go on there.`);
  const home = agentHome();
  const client = await connect(options);
  const tree = old.workspace.kind === "tree" ? requireSameTree(old, await locateTree(options.cwd ?? ".")) : undefined;
  const config = await loadConfig(home, tree?.root, options);
  const repository = tree && (await readRepositoryConfig(tree));
  const source = await Source.read(local, old);
  const { origin, pathname } = new URL(remote);

  const { session, seq, settings } = await moveSession({
    source,
    to: client,
    url: `${origin}${pathname}`.replace(/\/$/, ""),
    opening: {
      project: options.project ?? config.project,
      shared,
      runs_on: options.runsOn ?? config.runs_on,
      repository_config: repository?.worthTrusting ? repository.digest : undefined,
      workspace: old.workspace,
    },
    chosen: { model, image, mode: modeIn(options) },
    restriction: Restriction.parse(restrictionOf(config)),
    onCopied({ session }) {
      if (tree && isDelivered(old, undefined)) new Pulled(home, tree, session).inherit(old.id, source.log);
    },
  });
  const moved = { session, seq, ...settings };
  if (!source.isUnfinished) return moved;
  const ask = options.ask ?? source.run.settings?.approvals === "ask";
  const resumed = { ...options, ...settings, auto: false, ask, session };
  await submit(GO_ON, { client, config: { ...config, model: undefined }, tree: undefined, options: resumed }).catch(
    (cause) => {
      const next = `Go on with: agent exec --remote ${remote} --session ${session} "Go on"`;
      throw new Error(`The session has moved, but its run did not start again: ${messageOf(cause)}\n${next}`, {
        cause,
      });
    },
  );
  return moved;
}

export default async function handoff(prefix: string | undefined, options: TaskOptions): Promise<void> {
  const remote = options.remote ?? latestServer();
  const local = await connect({});
  const old = await findSession(local, prefix);
  const { session } = await handOff(local, old, { ...options, remote });
  if (options.json) return printJson({ type: "moved", session_id: session, from: old.id });
  print(session);
  say(`Join it with: agent --remote ${remote} attach ${session}`);
  say(`Get its changes with: agent pull ${naming(remote, session)}`);
}
