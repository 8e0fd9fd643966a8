import type { Stats } from "node:fs";
import type { FileVersion } from "../../../protocol/changeset.ts";
import { sameVersion } from "../../../protocol/changeset.ts";
import { nameOf, toTreePath } from "../../../protocol/tree-paths.ts";
import type { GitAuthor, Snapshot } from "../../../protocol/workspace.ts";
import { checkOut, removeFile } from "./checkout.ts";
import { ensureFolder, keepOnly, readJson, statOf, writeJson } from "./disk.ts";
import type { GitContext } from "./git.ts";
import type { Ledger } from "./ledger.ts";
import { readVersion } from "./read-version.ts";
import { createRepository, writeAuthor, writeShallow } from "./repository.ts";
import { IGNORE_FILE } from "./scanner.ts";
import type { Volume } from "./volume.ts";

export interface Occupant {
  session: string;
  /** Whom the model's commits name. */
  author?: GitAuthor;
  /** The absolute paths of the files that this sandbox was opened with. */
  openedWith: readonly string[];
  /** No other session has run on the volume, so its ignored files and home folder are those of set-up. */
  ownVolume?: boolean | undefined;
}

interface LastUse extends Pick<Snapshot, "head" | "branch"> {
  session: string;
}

/** Each round uncovers what one more level of stray .gitignore files was hiding. */
const MAX_ROUNDS = 64;

/** Makes the volume what the ledger says, whatever it held. */
export async function restore(
  context: GitContext,
  volume: Volume,
  ledger: Ledger,
  snapshot: Snapshot | null,
  { session, author, openedWith, ownVolume }: Occupant,
) {
  const { root, home, store, sessionFile } = volume;
  const last = readJson<LastUse>(sessionFile);
  const now: LastUse = { session, head: snapshot?.head ?? null, branch: toTreePath(snapshot?.branch ?? "") || null };
  ensureFolder(root);
  const isNew = last?.session !== session;
  const setup = volume.setupRecord();
  if (isNew && !ownVolume) setup.clear();
  setup.dropOvertaken(ledger);
  const wanted = (path: string) => setup.expected(ledger, path);
  const survey = await volume.takeSurvey();
  const suspects = new Set(survey?.doubtful ?? [...ledger.base.keys(), ...volume.statCache().paths()]);
  for (const { path } of ledger.changes()) suspects.add(path);
  for (const path of setup.changes.keys()) suspects.add(path);
  survey?.scanner.suspect(suspects);
  if (isNew && !ownVolume) {
    // The session file goes first, so that a reset that is cut short is done again.
    keepOnly(volume.state, [nameOf(store.folder)]);
    const inHome = openedWith.map(toTreePath).filter((path) => path.startsWith(`${home}/`));
    keepOnly(
      home,
      inHome.map((path) => path.slice(home.length + 1)),
    );
    if (survey) survey.keepOnly(wanted, suspects);
    else keepOnly(root, [...suspects].filter(wanted));
  }
  // Within a session old packs stay, since the model's commits may borrow from them.
  if (isNew) store.keepOnlyPacks(snapshot?.packs ?? []);
  store.keepOnlyCopies(ledger.copies());
  await restoreFiles(context, volume, ledger, suspects);

  const sameStart = !isNew && last.head === now.head && last.branch === now.branch;
  if (sameStart && statOf(`${root}/.git`)?.isDirectory() && statOf(`${root}/.git/HEAD`)) {
    writeShallow(`${root}/.git`, snapshot?.shallow ?? []);
    writeAuthor(`${root}/.git`, author);
    return;
  }
  await createRepository(context, volume, { ...now, shallow: snapshot?.shallow ?? [] });
  writeAuthor(`${root}/.git`, author);
  writeJson(sessionFile, now);
}

/** Any file that is not among `suspects` is right already, or is one that the scanner will bring up. */
async function restoreFiles(context: GitContext, volume: Volume, ledger: Ledger, suspects: Set<string>) {
  const { root } = volume;
  const cache = volume.statCache();
  const scanner = volume.scannerFor(ledger);
  const setup = volume.setupRecord();
  const wrong = new Map<string, FileVersion>();
  for (const path of suspects) {
    const wanted = setup.expected(ledger, path);
    if (wanted) wrong.set(path, wanted);
    // A file that has left the base must go even if it is ignored.
    else if (cache.forget(path)) removeFile(root, path);
  }

  const strays = new Set<string>();
  /** Gives the wanted files that the cache cannot vouch for. */
  const look = async () => {
    const unsure: [string, Stats, FileVersion][] = [];
    await scanner.refresh((path, stats) => {
      const wanted = setup.expected(ledger, path);
      if (!stats) strays.delete(path);
      else if (!wanted) strays.add(path);
      else if (cache.matches(path, stats, wanted)) wrong.delete(path);
      else unsure.push([path, stats, wanted]);
    });
    return unsure;
  };
  const accept = (path: string, stats: Stats, { id }: FileVersion) => {
    if (wrong.delete(path)) cache.learnRestored(path, stats, id, scanner.clock);
    // Somebody else is writing, so the first capture has to look at everything.
    else disturbed = true;
  };
  let disturbed = false;

  for (const [path, stats, wanted] of await look()) {
    if (sameVersion(await readVersion(`${root}/${path}`, stats), wanted)) accept(path, stats, wanted);
  }
  giveUpSetupChanges(volume, ledger, wrong);
  await checkOut(context, volume, ledger, wrong);

  // Strays go last: under the restored ignore rules, some of them are ignored files, which stay.
  for (let round = 0; round < MAX_ROUNDS && wrong.size + strays.size > 0; round++) {
    for (const [path, stats, wanted] of await look()) accept(path, stats, wanted);
    if (strays.size === 0) break;
    const rules = [...strays].filter((path) => nameOf(path) === IGNORE_FILE);
    for (const path of rules.length > 0 ? rules : strays) removeFile(root, path);
  }
  cache.save();
  if (disturbed || wrong.size + strays.size > 0) volume.stopScanning();
}

/** The bytes of set-up's changes are kept nowhere else, so such a file that is not on the disk goes back to the ledger's. */
function giveUpSetupChanges(volume: Volume, ledger: Ledger, wrong: Map<string, FileVersion>) {
  const record = volume.setupRecord();
  const lost = [...record.changes.keys()].filter((path) => wrong.has(path));
  record.drop(lost);
  for (const path of lost) {
    const version = ledger.versionOf(path);
    if (version) wrong.set(path, version);
    else {
      wrong.delete(path);
      removeFile(volume.root, path);
    }
  }
}
