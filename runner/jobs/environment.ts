import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Job } from "../../protocol/jobs.ts";
import { endsRunAs, RunEnded } from "../agent/run-ended.ts";
import { pinBuiltImage, reuseBuiltImage } from "../builds/pin.ts";
import { type Egress, openEgress } from "../egress/egress.ts";
import { measured } from "../metrics.ts";
import { prepareShellParser } from "../permissions/judge.ts";
import type { ProjectGate } from "../permissions/project-commands.ts";
import type { Sandbox, SandboxRequest } from "../sandbox/sandbox.ts";
import { openServices } from "../services/open.ts";
import type { SessionServices } from "../services/session-services.ts";
import { setUp } from "../setup/set-up.ts";
import type { SaveArtifact } from "../tools/tool.ts";
import { traced } from "../traced.ts";
import { type JobWorkspace, openWorkspace, type WorkspaceOptions } from "../workspace/job-workspace.ts";
import type { Approver } from "./approver.ts";
import { authoritiesOf } from "./authorities.ts";
import { pinEarlierImage } from "./earlier-image.ts";
import type { Journal } from "./journal.ts";
import type { Lease } from "./lease.ts";
import { allowedDigest, askedImage } from "./pin-image.ts";
import { authorOf } from "./repository.ts";
import type { RunnerParts } from "./worker.ts";

/** Where a job's tools run. */
export interface Environment {
  sandbox: Sandbox;
  egress: Egress;
  services: SessionServices;
  workspace: JobWorkspace;
}

export type Occupied = Pick<Environment, "sandbox" | "workspace">;
export type VolumeChoice = Pick<SandboxRequest, "volumeKey" | "seedKey"> & Pick<WorkspaceOptions, "ownVolume">;

export interface EnvironmentParts {
  job: Job;
  runner: RunnerParts;
  lease: Lease;
  journal: Journal;
  secrets: Record<string, string>;
  approve: Approver;
  projectGate: ProjectGate;
  saveArtifact: SaveArtifact;
  /** Calls off the opening. Once open, the environment lasts as long as the lease, so that a cancelled run keeps its files. */
  signal: AbortSignal;
  /** Its volume is new, and is removed with it. */
  throwaway?: boolean;
  /** Told of each thing to close when the job ends, as soon as it exists. */
  onClose(close: () => Promise<void>): void;
}

const REQUEST_HEAD_START_MS = 4;
const SNAPSHOT_WAIT_MS = 15 * 60_000;

async function findImage(parts: EnvironmentParts, pinned: string | null) {
  const { job, runner, journal, signal } = parts;
  const asked = pinned ? journal.state.image : await askedImage(parts);
  const image = asked ?? job.image;
  const report = (text: string) => journal.emit({ type: "progress", text });
  const digest = image
    ? await allowedDigest(parts, image, pinned, !runner.local && !asked)
    : (pinned ?? (await runner.sandboxes.resolveImage(null, report, signal)));
  return { image: image ?? "default", digest };
}

async function pinImage(parts: EnvironmentParts): Promise<string> {
  const { journal } = parts;
  const pinned = journal.state.summary.image_digest;
  const { built, project, image, earlierImages } = journal.state;
  if (pinned) return built ? reuseBuiltImage(parts, pinned, built) : (await findImage(parts, pinned)).digest;
  if (!image && earlierImages.length === 0 && project.build) {
    await awaitSnapshot(parts);
    const digest = await pinBuiltImage(parts, project.build);
    if (digest) return digest;
  }
  const pin = await pinEarlierImage(parts, () => findImage(parts, null));
  journal.emit({ type: "image_pinned", ...pin });
  return pin.digest;
}

async function awaitSnapshot({ journal, signal }: EnvironmentParts): Promise<void> {
  const late = AbortSignal.timeout(SNAPSHOT_WAIT_MS);
  await journal
    .until(() => !journal.state.workspace.awaitsSnapshot, AbortSignal.any([signal, late]))
    .catch((error) => {
      if (!late.aborted) throw error;
      throw new RunEnded("workspace_error", "The client never sent the workspace. Run the command again.");
    });
}

async function restore(
  parts: EnvironmentParts,
  sandbox: Sandbox,
  more: Pick<WorkspaceOptions, "openedWith" | "ownVolume">,
) {
  const { job, lease, journal, saveArtifact, signal } = parts;
  await awaitSnapshot(parts);
  const opening = new AbortController();
  const callOff = () => opening.abort(signal.reason);
  signal.addEventListener("abort", callOff);
  return openWorkspace({
    ...more,
    sandbox,
    client: lease.client,
    sessionId: job.session_id,
    epoch: job.epoch,
    state: journal.state.workspace,
    author: authorOf(parts),
    emit: journal.emit.bind(journal),
    saveArtifact,
    signal: AbortSignal.any([opening.signal, lease.signal]),
  }).finally(() => signal.removeEventListener("abort", callOff));
}

/** What every sandbox of the job has in common. */
async function surround(parts: EnvironmentParts) {
  const { job, runner, journal, secrets, approve, onClose } = parts;
  const emit = journal.emit.bind(journal);
  const services = openServices(parts);
  // The first model request goes out in this pause, ahead of the work that would keep this thread busy.
  const opening = sleep(REQUEST_HEAD_START_MS).then(() => {
    // If it fails, the first command to be judged says so.
    prepareShellParser().catch(() => {});
    const extraCa = authoritiesOf(job, runner);
    return openEgress({ policy: job.policy.egress, secrets, approve, emit, ...runner.network, extraCa });
  });
  const [digest, egress] = await Promise.all([pinImage(parts), opening]);
  onClose(() => egress.close());
  return { digest, egress, services };
}

export async function openEnvironment(parts: EnvironmentParts): Promise<Environment> {
  const { job, runner, journal, signal, onClose } = parts;
  const surroundings = surround(parts).catch(endsRunAs("sandbox_error"));

  async function occupy({ ownVolume, ...volume }: VolumeChoice): Promise<Occupied> {
    const sandbox = await traced("sandbox.start", {}, async (span) => {
      const { digest, egress, services } = await surroundings;
      span.setAttribute("container.image.id", digest);
      const { env, files } = egress;
      const request = { ...volume, digest, limits: job.sandbox, env, files, signal };
      return measured("sandbox_start", () =>
        runner.sandboxes.open({
          ...request,
          ...(parts.throwaway && { volumeKey: randomUUID() }),
          // The job is given up, and its next turn restores the last checkpoint.
          onVolumeLost: (error) => parts.lease.end(error),
          onProxyConnection: (connection) => egress.accept(connection),
          listeners: new Map([...egress.listeners, ...services.listeners]),
        }),
      );
    }).catch(endsRunAs("sandbox_error"));
    onClose(() => sandbox.release({ discardVolume: parts.throwaway }));
    const openedWith = Object.keys((await surroundings).egress.files);
    const restoring = traced("workspace.restore", {}, () => restore(parts, sandbox, { openedWith, ownVolume }));
    return { sandbox, workspace: await restoring.catch(endsRunAs("workspace_error")) };
  }

  async function mayRunCommands() {
    await (await surroundings).services.ready.catch(endsRunAs("sandbox_error"));
    // No command may run in an image until the log says which it is.
    await journal.durable();
  }

  async function occupySetUp(command: string) {
    const setup = { ...parts, ...(await surroundings), command, occupy, mayRunCommands };
    return traced("workspace.setup", {}, () => setUp(setup)).catch(endsRunAs("workspace_error"));
  }

  // A dev container may bring a set-up of its own.
  if (journal.state.project.build) await surroundings;
  const { setup } = journal.state.project;
  // Children keep to volumes of their own, or a parent's next prompt might find one of theirs.
  const volumeKey = journal.state.depth ? `${job.volume_key}/children` : job.volume_key;
  const occupied = await (setup ? occupySetUp(setup) : occupy({ volumeKey }));
  await mayRunCommands();
  const { egress, services } = await surroundings;
  return { ...occupied, egress, services };
}
