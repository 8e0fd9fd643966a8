import { oneLine } from "../../../protocol/shorten.ts";
import { type FileChange, textOf } from "../base.ts";
import type { GuardParts } from "./guard.ts";
import type { Held } from "./manifests.ts";

/* Tests that their file's name does not give away. */

const DECLARATIONS: [extension: RegExp, declares: (text: string) => boolean][] = [
  [/\.[cm]?[jt]sx?$/, (text) => /^[ \t]*(?:await )?(?:describe|suite|it|test)(?:\.\w+)?\(\s*["'`]/m.test(text)],
  [
    /\.py$/,
    (text) =>
      /^class \w+\([\w.]*TestCase\):/m.test(text) ||
      (/^[ \t]*(?:async )?def test_/m.test(text) && /^[ \t]+assert\b/m.test(text)),
  ],
  [/\.(?:java|kt)$/, (text) => /^[ \t]*@Test\b/m.test(text)],
];

const PYTEST_SETTINGS = ["pytest.ini", "pyproject.toml", "setup.cfg", "tox.ini"];

/** Each with the output that it expects. */
const examplesIn = (text = "") =>
  [...text.matchAll(/^[ \t]*>>> .*(?:\r?\n(?![ \t]*(?:>>>|"""|'''|```|\r?$)).*)*/gm)].map(([example]) =>
    oneLine(example),
  );

/** A file that declares tests is one. So is a file that loses a doctest, where those are run. */
export async function heldByContent(
  change: FileChange,
  { checkFiles, read }: Pick<GuardParts, "checkFiles" | "read">,
): Promise<Held | undefined> {
  const { name: path } = change;
  const after = textOf(change);
  const declares = DECLARATIONS.find(([extension]) => extension.test(path))?.[1];
  if (declares?.((change.before ? await read(path) : after) ?? "")) return { role: "test" };
  if (!change.before || !/\.(?:py|md|rst|txt)$/.test(path)) return undefined;
  const kept = new Set(examplesIn(after));
  if (examplesIn(await read(path)).every((example) => kept.has(example))) return undefined;
  if (checkFiles.has("doctest.py")) return { role: "test" };
  for (const file of [path, ...PYTEST_SETTINGS]) if ((await read(file))?.includes("doctest")) return { role: "test" };
  return undefined;
}
