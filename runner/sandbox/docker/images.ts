import type Docker from "dockerode";
import { DrydockError } from "../../../protocol/errors.ts";
import { statusOf, unlessMissing } from "../../engine/failures.ts";
import { pullImage } from "../../engine/pull.ts";
import { checkReference } from "../allowed-images.ts";
import type { PullOptions } from "../sandbox.ts";
import type { PublicImages } from "./public-images.ts";

const repositoryOf = (reference: string) =>
  reference.replace(/(:[^/@]*)?(@.*)?$/, "").replace(/^docker\.io\/(library\/)?/, "");

const ownDigest = (reference: string, { RepoDigests }: Docker.ImageInspectInfo) =>
  RepoDigests?.find((digest) => repositoryOf(digest) === repositoryOf(reference));

/** Looks an image up in the engine, and pulls it if it is not there. With `publicImages`, it must be one of them. */
export async function obtainImage(
  docker: Docker,
  reference: string,
  onProgress: (text: string) => void,
  signal: AbortSignal,
  { signIn, beforeContact, publicImages }: PullOptions & { publicImages?: PublicImages | undefined } = {},
): Promise<Docker.ImageInspectInfo> {
  checkReference(reference);
  const image = docker.getImage(reference);
  // The engine calls a malformed name a bad request; pulling it gives the better message.
  const local = await unlessMissing(image.inspect()).catch((error) => {
    if (statusOf(error) !== 400) throw error;
  });
  if (local) {
    await publicImages?.require(ownDigest(reference, local), beforeContact);
    return local;
  }
  if (reference.startsWith("sha256:")) {
    throw new DrydockError(
      "not_found",
      `This engine does not have the image ${reference}, and an image without a registry cannot be pulled. ` +
        "Load it into this engine, or start a new session with an image from a registry.",
    );
  }
  await beforeContact?.();
  await pullImage(docker, reference, onProgress, signal, signIn);
  const pulled = await image.inspect();
  await publicImages?.remember(digestOf(reference, pulled));
  return pulled;
}

/** The name under which exactly this image can be found again, preferably in the repository it was asked from. */
export function digestOf(reference: string, image: Docker.ImageInspectInfo): string {
  return ownDigest(reference, image) ?? image.RepoDigests?.[0] ?? image.Id;
}
