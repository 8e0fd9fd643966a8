import type Docker from "dockerode";
import { DrydockError, isKind, messageOf } from "../../protocol/errors.ts";
import type { OnProgress } from "../engine/progress.ts";
import { pullImage } from "../engine/pull.ts";
import { ensureDebianBase } from "./debian-base.ts";
import { imageId } from "./store.ts";

const defaultBase = "node:24-bookworm-slim";

/** The value of `AGENT_BASE_IMAGE` that asks no registry. */
export const debianPackages = "debian-packages";

export interface Base {
  id: string;
  /** It holds every package that the images list, so a build on it needs no network. */
  complete: boolean;
}

const chosenBase = () => process.env.AGENT_BASE_IMAGE || defaultBase;

/** Debian's packages stand in for the default base, so an image made either way serves both settings. */
export const baseIdentity = () => (chosenBase() === debianPackages ? defaultBase : chosenBase());

/** The chosen base from the engine or its registry, or else one made from the Debian packages of `images`. */
export async function ensureBase(docker: Docker, onProgress: OnProgress, images: string[]): Promise<Base> {
  const reference = chosenBase();
  const fromPackages = async () => ({ id: await ensureDebianBase(docker, onProgress, images), complete: true });
  if (reference === debianPackages) return fromPackages();
  try {
    // A malformed name fails the look-up too, and the pull says better what is wrong with it.
    if (!(await imageId(docker, reference).catch(() => undefined)))
      await pullImage(docker, reference, onProgress, undefined, true);
    return { id: (await docker.getImage(reference).inspect()).Id, complete: false };
  } catch (pullError) {
    // A registry that says the chosen base does not exist has found a mistake, which a stand-in would hide.
    if (!isKind(pullError, "unavailable") && reference !== defaultBase) throw pullError;
    onProgress(`${reference} cannot be pulled, so a base made from Debian's packages takes its place`);
    return fromPackages().catch((cause) => {
      throw new DrydockError("unavailable", `${messageOf(pullError)}\n${messageOf(cause)}`, { cause });
    });
  }
}
