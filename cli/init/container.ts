import type { Build } from "../../protocol/project.ts";
import { readDevcontainer } from "../../runner/builds/devcontainer.ts";
import type { Folder } from "./folder.ts";

const FOR_DEVELOPMENT = [".agent/Dockerfile", "Dockerfile.dev", "dev.Dockerfile", ".devcontainer/Dockerfile"];

/** The repository's own description of where it is developed, and whether that installs the dependencies too. */
export function findContainer(root: Folder): { build: Build; setup?: string | undefined } | undefined {
  const named = root.foldersIn(".devcontainer").map(({ path }) => `${path}/devcontainer.json`);
  for (const file of [".devcontainer/devcontainer.json", ".devcontainer.json", ...named]) {
    const recipe = root.read(file, (text) => readDevcontainer(text, file));
    if (!recipe) continue;
    if (recipe.ignored.length > 0) root.notes.add(`These keys of ${file} are ignored: ${recipe.ignored.join(", ")}.`);
    return { build: file, setup: recipe.setup };
  }
  const file = root.find(...FOR_DEVELOPMENT);
  if (file) return { build: file };
  const target = root.match("Dockerfile", /^[ \t]*FROM[ \t].{1,500}[ \t]AS[ \t]+(dev|development)[ \t]*$/im);
  if (target) return { build: { file: "Dockerfile", target } };
  if (root.find("Dockerfile"))
    root.notes.add("Dockerfile has no dev stage. If it has your tools all the same, set `build: Dockerfile`.");
  return undefined;
}
