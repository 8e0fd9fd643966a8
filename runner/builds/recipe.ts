import { posix } from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import type { Build } from "../../protocol/project.ts";
import { joinPath } from "../../protocol/resolve-path.ts";

/** Paths are relative to the root of the project. */
interface DockerfileRecipe {
  dockerfile: string;
  context: string;
  args: Record<string, string>;
  target: string | undefined;
}

/** What `build` comes to, whichever kind of file it names. */
export interface Recipe {
  source: DockerfileRecipe | { image: string };
  /** Added to the image's variables. Written as in a Dockerfile, so that they may name the image's own. */
  env: Record<string, string>;
  setup: string | undefined;
  /** The keys of a devcontainer.json that have no effect. */
  ignored: string[];
}

export function insideProject(folder: string, path: string): string {
  const joined = joinPath(folder, path).replace(/(?<=.)\/$/, "");
  if (!posix.isAbsolute(path) && !/^\.\.(\/|$)/.test(joined)) return joined;
  throw new DrydockError(
    "invalid",
    `The build names ${path}, which is outside the project. Give a relative path inside it.`,
  );
}

export const inFull = (build: Build) => (typeof build === "string" ? { file: build } : build);
