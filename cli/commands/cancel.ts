import { connect, type RemoteOption } from "../connect.ts";
import { findSession } from "../find-session.ts";
import { say } from "../output/print.ts";
import { cancelAndWait } from "../run/cancel.ts";

export default async function cancel(prefix: string, options: RemoteOption): Promise<void> {
  const client = await connect(options);
  const session = await findSession(client, prefix);
  say(
    (await cancelAndWait(client, session)) ? `Cancelled ${session.id}.` : `Session ${session.id} has no run under way.`,
  );
}
