import type { Client } from "../../protocol/client.ts";
import type { Snapshot } from "../../protocol/workspace.ts";
import { git, gitStream } from "./git.ts";
import { commitsSince, cutHistory, historyLimits, withShallow } from "./history.ts";
import type { Store } from "./store.ts";

/** A sandbox with no volume fetches every pack, so a long chain is replaced by one. */
export const MAX_CHAIN = 16;

/** A snapshot in a store. `shallow` is what the clone itself lacks. */
export type LocalSnapshot = Omit<Snapshot, "packs">;

/** What the next pack holds: all that the commit reaches as far as `shallow`, less what `onto` reaches. */
type Plan = Pick<Snapshot, "head" | "shallow"> & { onto?: Snapshot };

interface Sending {
  client: Client;
  sessionId: string;
  store: Store;
  /** Runs while the server is asked what it holds. */
  take: () => Promise<LocalSnapshot>;
  signal?: AbortSignal;
}

/** Gives a session its workspace, uploading only what the server lacks. */
export async function sendSnapshot({ client, sessionId: session, store, take, signal }: Sending): Promise<void> {
  const [{ snapshot: held }, local] = await Promise.all([
    client.call("GET /v1/sessions/{session}/snapshot", { session, signal }),
    take(),
  ]);
  const { commit, branch, author } = local;

  async function upload({ head, shallow, onto }: Plan): Promise<Snapshot> {
    // Git leaves out an excluded commit's files only if it is a parent of an included one, or its tree is named.
    const known = [onto?.commit, onto?.head].flatMap((id) => (id ? [`^${id}`, `^${id}^{tree}`] : []));
    const input = `${[commit, ...known].join("\n")}\n`;
    const args = [
      "pack-objects",
      "--revs",
      "--stdout",
      "--quiet",
      "--delta-base-offset",
      "--window=0",
      "--compression=1",
    ];
    const { pack } = await withShallow(store, [...shallow, ...local.shallow], (options) => {
      const body = () => gitStream(args, { ...options, input });
      return client.call("POST /v1/sessions/{session}/packs", { session, body, signal });
    });
    return { commit, head, branch, author, shallow, packs: [...(onto?.packs ?? []), pack] };
  }

  const body = held?.commit === commit ? { ...held, branch, author } : await upload(await plan(store, local, held));
  await client.call("PUT /v1/sessions/{session}/snapshot", { session, body, signal });
}

async function plan(store: Store, local: LocalSnapshot, held: Snapshot | null): Promise<Plan> {
  const { commit, head } = local;
  const onto = held && held.packs.length < MAX_CHAIN && (await knows(store, held)) ? held : undefined;
  if (head === null) return { head, shallow: [], onto: onto?.head ? undefined : onto };
  if (onto?.head === head) return { head, shallow: onto.shallow, onto };
  if (onto?.head) {
    const lacking = new Set([...onto.shallow, ...local.shallow]);
    const gained = await commitsSince({ store, commit, head, shallow: [...lacking] }, onto.head);
    const shallow = [...onto.shallow, ...(gained ?? []).filter((id) => lacking.has(id))];
    if (gained && shallow.length <= historyLimits.commits) return { head, shallow, onto };
  }
  const shallow = await cutHistory({ store, commit, head, shallow: local.shallow });
  if (shallow) return { head, shallow };
  const filesOnly = onto?.head ? undefined : onto;
  return { head: null, shallow: [commit, ...(filesOnly?.shallow ?? [])], onto: filesOnly };
}

async function knows(store: Store, { commit, head }: Snapshot) {
  const input = `${commit}^{tree}\n${head ?? commit}^{tree}\n`;
  return (await git(["cat-file", "--batch-check=%(objecttype)"], { ...store.git, input })) === "tree\ntree";
}
