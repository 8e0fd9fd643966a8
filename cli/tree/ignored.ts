import { readFileSync } from "node:fs";
import { asRecords, type GitOptions, gitBytes } from "../../runner/sources/git.ts";
import { childOf, foldersAbove, onDisk, statOf } from "./paths.ts";
import { repositoryAt, userGit } from "./repository.ts";

/** What a folder without git leaves out, unless a .gitignore there says otherwise. */
export const DEFAULT_IGNORES = ".env\n.env.*\nnode_modules\n.venv\n__pycache__\n";

/** Such a file holds keys, so one that git does not track counts as ignored. Templates hold none. */
export const isEnvFile = (path: string) =>
  /(?:^|\/)\.env(?:\.[^/]*)?$/.test(path) && !/\.(?:example|sample|template|dist)$/.test(path);

async function tracksEnvFile(options: GitOptions, path: string): Promise<boolean> {
  const tracked = await gitBytes(["ls-files", "-z", "--", ":(glob)**/.env*"], options);
  return tracked.toString("latin1").split("\0").includes(path);
}

/** A matcher of tree paths. `rules` is in gitignore's syntax, with one character for each byte. */
export async function matcher(rules: string) {
  const { default: ignore } = await import("ignore");
  return ignore({ ignoreCase: false, allowRelativePaths: true }).add(rules.replace(/^\xef\xbb\xbf/, ""));
}

/** Whether the rules of the innermost repository, or of a folder without one, leave `path` out. */
export async function isIgnored(root: string, path: string): Promise<boolean> {
  const folders = foldersAbove(path);
  const top = folders.findLast((folder) => repositoryAt(onDisk(root, folder).toString()));
  if (top !== undefined) {
    if (top && (await isIgnored(root, top))) return true;
    const [repository, inside] = [userGit(onDisk(root, top).toString()), path.slice(top ? top.length + 1 : 0)];
    const isFolder = () => statOf(onDisk(root, path))?.isDirectory();
    if (isEnvFile(path) && !isFolder()) return !(await tracksEnvFile(repository, inside));
    const options = { ...repository, input: asRecords([`./${inside}`]), answers: (code: number) => code === 1 };
    return (await gitBytes(["check-ignore", "-z", "--stdin"], options)).length > 0;
  }
  let ignored = (await matcher(DEFAULT_IGNORES)).ignores(path);
  for (const folder of folders) {
    const file = onDisk(root, childOf(folder, ".gitignore"));
    if (!statOf(file)?.isFile()) continue;
    const verdict = (await matcher(readFileSync(file, "latin1"))).test(path.slice(folder ? folder.length + 1 : 0));
    ignored = verdict.ignored || (ignored && !verdict.unignored);
  }
  return ignored;
}
