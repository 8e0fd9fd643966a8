import type { Client } from "../../protocol/client.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { GitError } from "../../runner/sources/git.ts";
import { sendSnapshot } from "../../runner/sources/send-snapshot.ts";
import type { Tree } from "./locate.ts";
import { Shadow } from "./shadow.ts";
import { hasCache, takeSnapshot } from "./snapshot.ts";

interface SendOptions {
  client: Client;
  sessionId: string;
  tree: Tree;
  home: string;
  /** Ignored files to send all the same, in gitignore's syntax. */
  include: readonly string[];
}

/** Gives a session the user's tree as it is now, with its history. */
export async function sendTree({ client, sessionId, tree, home, include }: SendOptions): Promise<void> {
  const store = new Shadow(tree, home);
  const send = (useCache: boolean) =>
    sendSnapshot({ client, sessionId, store, take: () => takeSnapshot(store, include, useCache) });

  const renew = store.needsSweep || !hasCache(store);
  try {
    await send(!renew);
  } catch (error) {
    // The user's `git gc` may have taken objects that the cache counts on, or another command may have replaced it.
    if (renew || (error instanceof DrydockError && !(error instanceof GitError))) throw error;
    await send(false);
  }
  if (renew) store.sweep();
}
