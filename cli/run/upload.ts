import type { Client } from "../../protocol/client.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { Config } from "../config/schema.ts";
import { agentHome } from "../home.ts";
import { sendTree } from "../tree/send.ts";
import { cancelBecause } from "./cancel.ts";
import type { Submission } from "./submit.ts";

/** Sends the directory that a run waits for. If that fails the run is cancelled, with the cause as its error. */
export async function upload(client: Client, { sessionId, tree }: Submission, { include = [] }: Config): Promise<void> {
  if (!tree) return;
  await sendTree({ client, sessionId, tree, home: agentHome(), include }).catch(async (error) => {
    await cancelBecause(client, sessionId, messageOf(error));
    throw error;
  });
}
