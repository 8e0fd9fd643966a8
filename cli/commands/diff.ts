import { connect, type RemoteOption } from "../connect.ts";
import { download } from "../download.ts";
import { findSession } from "../find-session.ts";
import { printBytes, say } from "../output/print.ts";

export default async function diff(prefix: string | undefined, options: RemoteOption): Promise<void> {
  const client = await connect(options);
  const { id: session, status } = await findSession(client, prefix);
  const { artifacts } = await client.call("GET /v1/sessions/{session}/artifacts", {
    session,
    query: { kind: "patch" },
  });
  const patch = artifacts.at(-1);
  if (!patch)
    throw new Error(
      `Session ${session} (${status}) has no patch. A run leaves one when it ends, if its sandbox had started.`,
    );
  if (patch.size) await printBytes(download(client, session, patch));
  else say("The last run changed no files.");
}
