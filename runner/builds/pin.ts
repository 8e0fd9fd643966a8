import { resolve } from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import type { Build, Built } from "../../protocol/project.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import type { EnvironmentParts } from "../jobs/environment.ts";
import { allowedDigest } from "../jobs/pin-image.ts";
import { checkImage } from "../sandbox/allowed-images.ts";
import { buildLimits } from "./limits.ts";
import { ProjectImage, trustsBases } from "./project-image.ts";
import { inFull } from "./recipe.ts";
import { SnapshotFiles } from "./snapshot-files.ts";

/**
 * Pins the image that a project's `build` describes, made from the session's snapshot unless this project has it
 * already. Undefined if its steps may not run.
 */
export async function pinBuiltImage(parts: EnvironmentParts, build: Build): Promise<string | undefined> {
  const { job, runner, lease, journal } = parts;
  const settings = inFull(build);
  const { seconds = buildLimits.seconds } = settings;
  const deadline = new AbortController();
  const late = new DrydockError("invalid", `it took more than ${seconds} s, the limit that build.seconds sets`);
  const timer = setTimeout(() => deadline.abort(late), seconds * 1000);
  try {
    const signal = AbortSignal.any([parts.signal, deadline.signal]);
    const { snapshot } = journal.state.workspace;
    if (!snapshot) throw new DrydockError("invalid", "This session has no files to build from. Leave out `build`.");
    const path = resolve(runner.mirrors, sha256Of(`build context ${job.volume_key}`));
    const [files, builder] = await Promise.all([
      SnapshotFiles.fetch({ client: lease.client, sessionId: job.session_id, snapshot, path, signal }),
      runner.sandboxes.builder(),
    ]);
    const pinned = await new ProjectImage({ ...parts, signal }, files, builder, settings).provide();
    if (pinned) journal.emit(pinned);
    return pinned?.digest;
  } catch (error) {
    throw error === late ? new DrydockError("invalid", `The image was not built: ${late.message}.`) : error;
  } finally {
    clearTimeout(timer);
  }
}

/** For a session's later runs. Its bases are held to the policy as it now is. */
export async function reuseBuiltImage(parts: EnvironmentParts, pinned: string, { bases }: Built): Promise<string> {
  for (const { image, digest } of bases) checkImage(parts.job.policy.images, image, digest);
  const unchanged = bases.find(({ digest }) => digest === pinned);
  if (unchanged) return allowedDigest(parts, unchanged.image, pinned, trustsBases(parts));
  if (await (await parts.runner.sandboxes.builder()).find(pinned)) return pinned;
  throw new DrydockError(
    "not_found",
    "This session's image was built on another engine, or has been pruned. Start a new session, which builds it again.",
  );
}
