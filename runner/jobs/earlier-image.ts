import { messageOf } from "../../protocol/errors.ts";
import type { EnvironmentParts } from "./environment.ts";
import { allowedDigest } from "./pin-image.ts";

type Pin = { image: string; digest: string };

/**
 * The first image of a session that has moved here. What it had before is only a wish, and is held to the policy like
 * any image that a session asks for. The session is told if it gets another.
 */
export async function pinEarlierImage(parts: EnvironmentParts, usual: () => Promise<Pin>): Promise<Pin> {
  const { journal, signal } = parts;
  const { earlierImages } = journal.state;
  let pin: Pin | undefined;
  let problem: string | undefined;
  for (const image of earlierImages) {
    try {
      pin = { image, digest: await allowedDigest(parts, image, null) };
      break;
    } catch (error) {
      signal.throwIfAborted();
      problem ??= messageOf(error).split(/(?<=\.) /)[0];
    }
  }
  pin ??= await usual();
  if (problem && pin.digest !== earlierImages[0]) {
    const text = `The session's earlier image cannot be used here, so it goes on in the image ${pin.image} (${pin.digest}). ${problem}`;
    journal.emit({ type: "notice", text });
  }
  return pin;
}
