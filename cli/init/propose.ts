import { stringify } from "yaml";
import { printableLine } from "../../runner/engine/progress.ts";
import { findContainer } from "./container.ts";
import { Folder } from "./folder.ts";
import { gradle, maven } from "./java.ts";
import { go, make, rust } from "./native.ts";
import { node } from "./node.ts";
import { python } from "./python.ts";
import type { Detector, Toolchain } from "./toolchain.ts";

const detectors: Detector[] = [maven, gradle, go, rust, python, node];

const NOT_PARTS =
  /^(node_modules|vendor|third[-_]party|venv|build|dist|target|out|docs?|examples?|samples?|tests?|fixtures|testdata|bench(marks?)?)$/;
const MAX_FOLDERS = 200;
const MAX_PARTS = 8;

type Part = Toolchain & { path: string };

/** A language at the root is taken to cover the folders below, as workspaces and modules do. */
function findParts(root: Folder): Part[] {
  const below = root
    .foldersIn()
    .filter(({ path }) => !NOT_PARTS.test(path))
    .slice(0, MAX_FOLDERS);
  const partsIn = (folders: Folder[], detect: Detector) =>
    folders.flatMap((folder) => {
      const toolchain = detect(folder);
      return toolchain ? [{ ...toolchain, path: folder.path }] : [];
    });
  const top = detectors.map((detect) => partsIn([root], detect));
  const parts = [
    ...top.flat(),
    ...detectors.flatMap((detect, index) => (top[index]?.length ? [] : partsIn(below, detect))),
  ];
  if (parts.length > MAX_PARTS) root.notes.add(`Only the first ${MAX_PARTS} of ${parts.length} parts are set up.`);
  return [...parts.slice(0, MAX_PARTS), ...(parts.some(({ check }) => check) ? [] : partsIn([root], make))];
}

const nameOf = ({ name, path }: Part) => (path === "." ? name : `${name} in ${path}`);

/** One image, and the parts that can run in it. */
function chooseImage(parts: Part[], notes: Set<string>): { image: string; served: Part[] } {
  const languages = parts.filter(({ name }) => name !== "Make");
  const [first] = languages;
  if (first?.image && languages.every(({ image }) => image === first.image))
    return { image: first.image, served: parts };
  const remedy = "For that, write a Dockerfile and name it in `build`.";
  if (first?.image && !first.shipped) {
    for (const part of languages)
      if (part.image !== first.image) notes.add(`Left out: ${nameOf(part)}, which ${first.image} lacks. ${remedy}`);
    return { image: first.image, served: parts.filter((part) => part.image === first.image) };
  }
  for (const part of parts) {
    if (!part.shipped) notes.add(`Left out: ${nameOf(part)}, which needs ${part.image}. ${remedy}`);
    else if (part.image) notes.add(`${nameOf(part)} asks for the version in ${part.image}. ${remedy}`);
  }
  const served = parts.filter(({ shipped }) => shipped);
  return {
    image: served.some(({ shipped }) => shipped === "drydock/java") ? "drydock/java" : "drydock/sandbox",
    served,
  };
}

const joined = (parts: Part[], commandOf: (part: Part) => string | undefined) =>
  parts
    .flatMap((part) => {
      const command = commandOf(part);
      return command ? [part.path === "." ? command : `(cd ${part.path} && ${command})`] : [];
    })
    .join(" && ");

/** Text from the repository stays on its line. */
const comment = (text: string) => `# ${printableLine(text).slice(0, 500).toWellFormed()}\n`;
const setting = (why: string, value: object) => `${comment(why)}${stringify(value, { lineWidth: 0 })}`;

/** The text of a config for the repository at `path`. Nothing in the repository is run. */
export function proposeConfig(path: string): string {
  const notes = new Set<string>();
  const root = new Folder(path, ".", notes);
  const parts = findParts(root);
  const container = findContainer(root);
  const { image, served } = container ? { image: undefined, served: parts } : chooseImage(parts, notes);
  const setup = joined(served, (part) => part.setup);
  const check = joined(served, (part) => (container?.setup && part.plainCheck) || part.check);
  const found =
    parts.length > 0 ? `Found: ${parts.map(nameOf).join("; ")}.` : "No language that `agent init` knows was found.";
  return [
    [found, ...notes].map(comment).join(""),
    container
      ? setting("Built once, and again when it changes.", { build: container.build })
      : setting("Where commands run.", { image }),
    container?.setup
      ? comment(`Unless you set \`setup\`, the dev container's own commands run: ${container.setup}`)
      : setup
        ? setting("Installs the dependencies. Later sessions start from its result.", { setup })
        : comment("setup: the command that installs the dependencies"),
    check ? setting("Tells whether the project works.", { check }) : comment("check: the command that runs the tests"),
  ].join("\n");
}
