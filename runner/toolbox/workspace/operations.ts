import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { readChangeset } from "../../../protocol/changeset.ts";
import { toTreePath } from "../../../protocol/tree-paths.ts";
import type { Snapshot } from "../../../protocol/workspace.ts";
import { type OperationContext, sandboxPaths } from "../operation.ts";
import { capture } from "./capture.ts";
import { writeCommits } from "./commits.ts";
import { bytesOf, keepOnly, removeTree } from "./disk.ts";
import { Incoming } from "./incoming.ts";
import type { PathChange } from "./ledger.ts";
import { type MergeInput, merge } from "./merge.ts";
import { writePatch } from "./patch.ts";
import { type Occupant, restore } from "./restore.ts";
import { recordSetup } from "./setup.ts";
import { hashInputs, type SetupInputs } from "./setup-inputs.ts";
import { type Held, Volume } from "./volume.ts";

export interface RestoreInput {
  snapshot: Snapshot | null;
  /** The hashes of the checkpoints since, oldest first. */
  checkpoints: string[];
  /** Null only rebuilds the toolbox's own records, and leaves the files as they are. */
  occupant: Occupant | null;
}

/** What to send before asking again: these packs, or else this many of the last checkpoints. */
export interface Lacking {
  packs: string[];
  checkpoints: number;
}

const volumes = new Map<string, { volume: Volume; turn: Promise<unknown> }>();

/** One at a time, since a call that the runner gave up on may still be running. */
const inTurn =
  <Input, Result>(run: (input: Input, volume: Volume, context: OperationContext) => Promise<Result>) =>
  (input: Input, context: OperationContext): Promise<Result> => {
    const { volume, turn } = volumes.get(context.state) ?? { volume: new Volume(context), turn: Promise.resolve() };
    const result = turn.then(() => run(input, volume, context));
    volumes.set(context.state, { volume, turn: result.catch(() => volume.forget()) });
    return result;
  };

const incoming = new WeakMap<Volume, Incoming>();

/** `sent` is how many checkpoints the runner has sent for this merge. */
function incomingAt(volume: Volume, sent: number): Incoming {
  if (sent === 0) incoming.set(volume, new Incoming(`${volume.store.folder}/incoming`));
  const found = incoming.get(volume);
  if (found?.count === sent) return found;
  throw new Error("The sandbox was replaced during a merge.");
}

export const workspaceOperations = {
  /** Does ahead of time the part of the next restore that grows with the tree. */
  surveyWorkspace: inTurn((_input: undefined, volume, context) => volume.makeSurvey(context)),

  /** Gives null once the workspace is restored. */
  restoreWorkspace: inTurn(
    async ({ snapshot, checkpoints, occupant }: RestoreInput, volume, context): Promise<Lacking | null> => {
      const { store } = volume;
      store.create();
      const packs = (snapshot?.packs ?? []).filter((pack) => !store.hasPack(pack));
      if (packs.length > 0) return { packs, checkpoints: 0 };
      const ledger = await volume.openLedger(context, snapshot?.commit ?? null);
      const differing = checkpoints.findIndex((sha256, index) => ledger.checkpointAt(index) !== sha256);
      ledger.rewind(differing < 0 ? checkpoints.length : differing);
      if (!ledger.copies().every(({ path, id }) => store.hasCopy(path, id))) ledger.rewind(0);
      if (ledger.length < checkpoints.length) return { packs, checkpoints: checkpoints.length - ledger.length };
      if (occupant) await restore(context, volume, ledger, snapshot, occupant);
      return null;
    },
  ),

  addPack: inTurn(async ({ sha256 }: { sha256: string }, { store }, context) => {
    await store.addPack(context, sha256, context.upload);
    return null;
  }),

  addCheckpoint: inTurn(async ({ held, sha256 }: { held: Held; sha256: string }, volume, context) => {
    const ledger = await volume.ledgerAt(context, held);
    const changes: PathChange[] = [];
    for await (const { path: bytes, before, after, content } of readChangeset(context.upload)) {
      const path = bytes.toString("latin1");
      changes.push({ path, before, after });
      if (!after) continue;
      await volume.store.addCopy(path, async (append) => {
        for await (const chunk of content) append(chunk);
        return after.id;
      });
    }
    ledger.append({ sha256, changes });
    return null;
  }),

  addIncoming: inTurn(async ({ sent, earlier }: { sent: number; earlier: boolean }, volume, context) => {
    await incomingAt(volume, sent).add(context.upload, earlier);
    return null;
  }),

  mergeIncoming: inTurn((input: MergeInput & { sent: number }, volume, context) =>
    merge(context, volume, incomingAt(volume, input.sent), input),
  ),

  /** Throws away the toolbox's records; with `files`, the workspace too. */
  wipeWorkspace: inTurn(async ({ files }: { files: boolean }, volume) => {
    volume.forget();
    removeTree(toTreePath(volume.store.folder));
    if (files) {
      removeTree(volume.sessionFile);
      volume.setupRecord().clear();
      keepOnly(volume.root, []);
    }
    return null;
  }),

  /** `thorough` takes nothing on trust from the watcher. */
  captureChanges: inTurn(async ({ held, thorough }: { held: Held; thorough: boolean }, volume, context) => {
    await capture(volume, await volume.ledgerAt(context, held), thorough, context.download);
    return null;
  }),

  /** `names` is how many of the files that set-up changed to name. */
  inspectSetup: inTurn(async (input: SetupInputs & { held: Held; names: number }, volume, context) => {
    const { done, changes } = volume.setupRecord();
    const names = [...changes.keys()].slice(0, input.names).map((path) => bytesOf(path).toString().slice(0, 200));
    return {
      inputs: hashInputs(await volume.ledgerAt(context, input.held), input),
      done,
      changed: changes.size,
      names,
    };
  }),

  beginSetup: inTurn(async (_input: undefined, volume) => {
    // What it writes is not watched: `endSetup` looks at everything.
    volume.stopScanning();
    volume.setupRecord().save(null);
    return null;
  }),

  endSetup: inTurn(async ({ held, done }: { held: Held; done: string | null }, volume, context) => {
    await recordSetup(volume, await volume.ledgerAt(context, held), done);
    return null;
  }),

  /** Leaves nothing of this session in a volume that others will start from. `files` are those it was opened with. */
  clearSessionTraces: inTurn(async ({ files }: { files: string[] }, { root, state, sessionFile }, { signal }) => {
    for (const path of [...files.map(toTreePath), `${root}/.git`, `${state}/output`, sessionFile]) removeTree(path);
    // Nothing checks a sealed volume again, so it must be whole on the disk before the runner records it.
    await promisify(execFile)(`${sandboxPaths.toolbox}/bin/sync`, ["-f", sandboxPaths.volume], { signal, env: {} });
    return null;
  }),

  exportPatch: inTurn(async ({ held }: { held: Held }, volume, context) => {
    await writePatch(context, volume.store, await volume.ledgerAt(context, held), context.download);
    return null;
  }),

  exportCommits: inTurn((start: Pick<Snapshot, "head" | "shallow">, volume, context) =>
    writeCommits(context, volume, start, context.download),
  ),
};
