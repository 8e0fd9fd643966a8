import { isActive } from "../../protocol/summary.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { findSession } from "../find-session.ts";
import { agentHome } from "../home.ts";
import { say } from "../output/print.ts";
import { Delivery } from "../run/delivery.ts";
import { reportDelivery } from "../run/report.ts";
import { isDelivered, requireSameTree } from "../run/same-tree.ts";
import { locateTree } from "../tree/locate.ts";

type Options = RemoteOption & { to?: string; redo?: boolean; cwd: string };

export default async function undo(prefix: string | undefined, options: Options): Promise<void> {
  const { to, redo, remote } = options;
  const client = await connect(options);
  const found = await findSession(client, prefix);
  const { id: session, last_seq } = found;
  const tree = isDelivered(found, remote) ? requireSameTree(found, await locateTree(options.cwd)) : undefined;
  const delivery = tree && new Delivery({ client, home: agentHome(), session, tree });

  async function rewind(): Promise<number> {
    if (!isActive(found.status)) await delivery?.catchUp(last_seq);
    // A command that is given again after it was killed completes its work, and goes no further.
    const cutOff = delivery?.rewound;
    if (cutOff?.redo === Boolean(redo) && (to === undefined || to === String(cutOff.step))) return cutOff.step;
    const body = { last_seq, to, redo };
    const { seq, step } = await client.call("POST /v1/sessions/{session}/rewinds", { session, body });
    await delivery?.catchUp(seq);
    return step;
  }

  const step = await rewind().finally(async () => {
    if (!delivery) return;
    const delivered = await delivery.finish();
    reportDelivery(delivered);
    if (delivered.conflicts.length || delivered.refused.length) process.exitCode = 1;
  });
  const named = `${remote ? ` --remote ${remote}` : ""} ${session}`;
  say(`The agent's changes are now as they were at step ${step}.${tree ? "" : ` See them with: agent diff${named}`}`);
  if (!redo) say(`Take this back with: agent undo${named} --redo`);
}
