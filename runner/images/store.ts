import { randomUUID } from "node:crypto";
import type Docker from "dockerode";
import { digestOf } from "../../protocol/sha256.ts";
import { unlessMissing } from "../engine/failures.ts";
import type { OnProgress } from "../engine/progress.ts";

export const imageId = async (docker: Docker, reference: string) =>
  (await unlessMissing(docker.getImage(reference).inspect()))?.Id;

export interface Recipe {
  repository: string;
  /** All that the image is made from. A change to any of it gives a new tag. */
  inputs: string[];
  /** Makes the image under the given `repository:tag`. */
  make(tag: string, onProgress: OnProgress): Promise<void>;
}

interface Making {
  id: Promise<string>;
  listeners: Set<OnProgress>;
}

const underWay = new WeakMap<Docker, Map<string, Making>>();

const tagOf = ({ inputs }: Recipe) => digestOf(inputs).slice(0, 16);

export const findImage = (docker: Docker, recipe: Recipe) => imageId(docker, `${recipe.repository}:${tagOf(recipe)}`);

/** The id of a recipe's image, made if the engine lacks it. Callers that ask at once share the work. */
export function ensureImage(docker: Docker, recipe: Recipe, onProgress: OnProgress): Promise<string> {
  const tag = tagOf(recipe);
  const name = `${recipe.repository}:${tag}`;
  const makings = underWay.get(docker) ?? new Map<string, Making>();
  underWay.set(docker, makings);

  let making = makings.get(name);
  if (!making) {
    const listeners = new Set<OnProgress>();
    const tellAll = (line: string) => {
      for (const listener of listeners) listener(line);
    };
    const id = imageId(docker, name)
      .then((found) => found ?? makeAndTag(docker, recipe, tag, tellAll))
      .finally(() => makings.delete(name));
    making = { id, listeners };
    makings.set(name, making);
  }
  making.listeners.add(onProgress);
  return making.id;
}

/** Another process may be making the same image. The first to finish takes the tag, and the other adopts its image. */
async function makeAndTag(docker: Docker, { repository, make }: Recipe, tag: string, onProgress: OnProgress) {
  const name = `${repository}:${tag}`;
  const draft = `${repository}:draft-${randomUUID()}`;
  await make(draft, onProgress);
  if (!(await imageId(docker, name))) await docker.getImage(draft).tag({ repo: repository, tag });
  await docker.getImage(draft).remove({ noprune: true });
  return (await docker.getImage(name).inspect()).Id;
}
