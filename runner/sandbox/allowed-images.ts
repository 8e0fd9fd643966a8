import picomatch from "picomatch";
import { DrydockError } from "../../protocol/errors.ts";
import { shippedName } from "../images/shipped.ts";

/** `ubuntu:24.04` and `docker.io/library/ubuntu@sha256:…` name the same repository. */
function split(reference: string): { repository: string; digest: string | undefined } {
  const [tagged = "", digest] = reference.split("@");
  if (/^sha256:[0-9a-f]{64}$/.test(tagged)) return { repository: "", digest: tagged };
  const name = tagged.replace(/:[^/]*$/, "").replace(/^(index\.)?docker\.io\//, "");
  return { repository: name.replace(/^library\//, ""), digest };
}

/**
 * Checks an image against the operator's list. Before the pull its digest is not known, so the repository
 * alone is checked; the check is made again with the digest.
 */
export function checkImage(allowed: string[] | undefined, reference: string, pinned?: string): void {
  const { repository } = split(reference);
  const digest = pinned && split(pinned).digest;
  const permits = (pattern: string) => {
    const wanted = split(pattern);
    const named = wanted.repository ? picomatch.isMatch(repository, wanted.repository, { dot: true }) : !repository;
    return named && (!wanted.digest || !pinned || wanted.digest === digest);
  };
  if (!allowed || shippedName(reference) || allowed.some(permits)) return;
  throw new DrydockError(
    "forbidden",
    `The image ${reference}${digest ? ` (${digest})` : ""} is not allowed by policy.images. Use ${allowed.length ? `one of ${allowed.join(", ")}` : "the default image"}, or ask the operator.`,
  );
}
