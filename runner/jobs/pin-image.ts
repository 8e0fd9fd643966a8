import { checkImage } from "../sandbox/allowed-images.ts";
import type { EnvironmentParts } from "./environment.ts";

/**
 * The digest of an image that the session or its repository chose, held to policy.images. With `pinned`, the tag is not
 * looked at again.
 */
export async function allowedDigest(
  { job, runner, journal, signal }: Pick<EnvironmentParts, "job" | "runner" | "journal" | "signal">,
  image: string,
  pinned: string | null | undefined,
  chosenByOperator = false,
): Promise<string> {
  const { images } = job.policy;
  checkImage(images, image, pinned ?? undefined);
  // An id has no registry to be pulled from.
  if (pinned?.startsWith("sha256:")) return pinned;
  const report = (text: string) => journal.emit({ type: "progress", text });
  // A server's logins are the operator's, so they open only what the operator named.
  const signIn = runner.local || chosenByOperator || images !== undefined;
  const found = await runner.sandboxes.resolveImage(pinned ?? image, report, signal, { signIn });
  const digest = pinned ?? found;
  checkImage(images, image, digest);
  return digest;
}
