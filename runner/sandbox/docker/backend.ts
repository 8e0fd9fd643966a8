import { basename } from "node:path";
import type Docker from "dockerode";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import type { Builder } from "../../builds/builder.ts";
import { dockerBuilder } from "../../builds/docker/builder.ts";
import { refuseIfBuilt } from "../../builds/docker/built-images.ts";
import { type EngineInfo, missingLimits, requireLimits } from "../../engine/cgroups.ts";
import { connectEngine } from "../../engine/connect.ts";
import { unlessMissing } from "../../engine/failures.ts";
import { ensureShippedImage, ensureToolboxImage, findToolboxImage } from "../../images/provide.ts";
import { sandboxPaths } from "../../toolbox/operation.ts";
import { unlessAborted } from "../../unless-aborted.ts";
import type { Backend, Container, ContainerSpec, SandboxLog, ServiceContainer, ServiceSpec } from "../backend.ts";
import type { Freed } from "../eviction.ts";
import { programOf, SANDBOX_USER } from "../identity.ts";
import type { PullOptions } from "../sandbox.ts";
import type { ToolboxSettings } from "../toolbox.ts";
import { attach } from "./attach.ts";
import { containerOptions, environmentOf } from "./hardening.ts";
import { digestOf, obtainImage } from "./images.ts";
import { reapOrphans } from "./orphans.ts";
import { PublicImages } from "./public-images.ts";
import { type Labels, labelNames, putFiles, removeContainer } from "./resources.ts";
import { serviceOptions } from "./service-options.ts";
import { holdFreeSlots, holdSlots, type Slot } from "./slots.ts";
import { ensureToolboxVolume, removeOldToolboxVolumes, type ToolboxVolume } from "./toolbox-volume.ts";
import { Volumes } from "./volumes.ts";

const PING_MS = 20_000;

type OnProgress = (text: string) => void;
const silently: OnProgress = () => {};

const volumeFolders = [sandboxPaths.workspace, sandboxPaths.home, sandboxPaths.state].map((path) => ({
  name: basename(path),
  type: "directory" as const,
  uid: SANDBOX_USER,
  gid: SANDBOX_USER,
}));

function explained(cause: unknown): Error {
  if (cause instanceof DrydockError) return cause;
  const failed = `The container engine failed: ${messageOf(cause).trim()}.`;
  const next = "Check that the engine is running and has disk space, then try again.";
  return new DrydockError("unavailable", `${failed} ${next}`, { cause });
}

async function launch(container: Docker.Container, image: Docker.ImageInspectInfo): Promise<Container> {
  const streams = await attach(container);
  await container.start();
  const remove = () => removeContainer(container).catch((error) => Promise.reject(explained(error)));
  return { ...streams, imageEnv: environmentOf(image), remove };
}

export async function connectDockerBackend(home: string, log: SandboxLog): Promise<Backend> {
  const docker = await connectEngine();
  const { own, abandoned } = holdSlots(home);
  const tidied = abandoned.map((slot) =>
    reapOrphans(docker, slot)
      .catch((error) => log.warn({ err: error }, "Could not remove what an earlier runner left."))
      .finally(() => slot.release()),
  );
  try {
    const [info] = await Promise.all([docker.info(), reapOrphans(docker, own), ...tidied]);
    return new DockerBackend(docker, own, home, info);
  } catch (error) {
    own.release();
    throw explained(error);
  }
}

class DockerBackend implements Backend {
  readonly #labels: Labels;
  readonly #volumes: Volumes;
  #overlaysRefused = false;
  #toolbox: Promise<ToolboxVolume> | undefined;

  constructor(
    private readonly docker: Docker,
    readonly ledger: Slot,
    private readonly home: string,
    private engine: EngineInfo,
  ) {
    this.#labels = { [labelNames.slot]: ledger.id, [labelNames.home]: home };
    this.#volumes = new Volumes(docker, this.#labels);
  }

  async resolveImage(
    reference: string | null,
    onProgress: OnProgress,
    signal: AbortSignal,
    options?: PullOptions,
  ): Promise<string> {
    try {
      const name = reference ?? "drydock/sandbox";
      const publicImages = options?.mustBePublic ? new PublicImages(this.docker, this.home) : undefined;
      const obtain = () => obtainImage(this.docker, name, onProgress, signal, { ...options, publicImages });
      const digest =
        (await ensureShippedImage(this.docker, name, onProgress)) ??
        digestOf(name, refuseIfBuilt(name, await obtain()));
      // On first use this builds an image, and only here is somebody listening for progress.
      await this.#toolboxVolume(onProgress);
      return digest;
    } catch (error) {
      signal.throwIfAborted();
      throw explained(error);
    }
  }

  async start(spec: ContainerSpec, command: string[], signal: AbortSignal): Promise<Container> {
    if (!spec.seed || this.#overlaysRefused) return this.#start(spec, command, false, signal);
    // Engines refuse an overlay at different steps and in different words, so the test is whether a copy does better.
    return this.#start(spec, command, true, signal).catch(async () => {
      signal.throwIfAborted();
      const isNew = !(await this.#volumes.find(spec.volume).catch(() => []));
      const container = await this.#start(spec, command, false, signal);
      this.#overlaysRefused ||= isNew;
      return container;
    });
  }

  async #start(spec: ContainerSpec, command: string[], overlay: boolean, signal: AbortSignal): Promise<Container> {
    let container: Docker.Container | undefined;
    let unfinishedVolume = false;
    try {
      const [image, toolbox, found] = await Promise.all([
        obtainImage(this.docker, spec.digest, silently, signal),
        this.#toolboxVolume(silently),
        this.#volumes.find(spec.volume),
      ]);
      signal.throwIfAborted();
      unfinishedVolume = !found;
      const { layers, empty } = found
        ? { layers: found, empty: false }
        : await this.#volumes.make({ spec, image: image.Id, overlay, signal });
      const surroundings = { image, toolbox, layers, engineCpus: this.engine.NCPU, labels: this.#labels };
      const created = await this.docker.createContainer(containerOptions(spec, command, surroundings));
      container = created;
      if (empty)
        await putFiles(
          created,
          sandboxPaths.volume,
          volumeFolders.map((folder) => [folder]),
        );
      return await launch(created, image);
    } catch (error) {
      // What cannot be removed now is an orphan for the next start of the runner.
      if (container) await removeContainer(container).catch(() => {});
      if (unfinishedVolume) await this.removeVolume(spec.volume).catch(() => {});
      signal.throwIfAborted();
      throw explained(error);
    }
  }

  async startService(spec: ServiceSpec, command: string[], signal: AbortSignal): Promise<ServiceContainer> {
    let container: Docker.Container | undefined;
    try {
      const image = await obtainImage(this.docker, spec.digest, silently, signal);
      const toolbox = await this.#toolboxVolume(silently);
      const surroundings = { image, toolbox, engineCpus: this.engine.NCPU, labels: this.#labels };
      container = await this.docker.createContainer(serviceOptions(spec, command, surroundings));
      return { ...(await launch(container, image)), program: programOf(image.Config) };
    } catch (error) {
      if (container) await removeContainer(container).catch(() => {});
      signal.throwIfAborted();
      throw explained(error);
    }
  }

  builder(settings: ToolboxSettings): Builder {
    return dockerBuilder(this.docker, this.home, settings, async () => ({
      toolbox: await this.#toolboxVolume(silently),
      engineCpus: this.engine.NCPU,
      labels: this.#labels,
    }));
  }

  async ping(): Promise<void> {
    const usable = Promise.all([this.docker.ping(), this.#requireLimits()]);
    await unlessAborted(usable, AbortSignal.timeout(PING_MS)).catch((error) => Promise.reject(explained(error)));
  }

  removeVolume(volume: string): Promise<void> {
    return this.#volumes.remove(volume);
  }

  volumeSizes(): Promise<Map<string, number>> {
    return this.#volumes.sizes().catch((error) => Promise.reject(explained(error)));
  }

  async prune(sizes: Map<string, number>): Promise<Freed[]> {
    const image = await findToolboxImage(this.docker);
    const removed = image ? await removeOldToolboxVolumes(this.docker, image, this.home) : [];
    return removed.map((name) => ({ kind: "toolbox volume", bytes: sizes.get(name) ?? 0 }));
  }

  vacant(): Backend[] {
    return holdFreeSlots(this.home).map((slot) => new DockerBackend(this.docker, slot, this.home, this.engine));
  }

  async close(): Promise<void> {
    // The engine may have finished making a killed runner's container after this one had looked. The next start retries.
    await reapOrphans(this.docker, this.ledger).catch(() => {});
    this.ledger.release();
  }

  /** Checked at each use, since the engine's volumes can be pruned at any time. */
  async #toolboxVolume(onProgress: OnProgress): Promise<ToolboxVolume> {
    const known = this.#toolbox;
    const volume = await known?.catch(() => undefined);
    if (volume && (await unlessMissing(this.docker.getVolume(volume.name).inspect()))?.Labels) return volume;
    if (!this.#toolbox || this.#toolbox === known) this.#toolbox = this.#provideToolbox(onProgress);
    return this.#toolbox;
  }

  /** An engine that was refused is asked again, as it may have been mended. */
  async #requireLimits(): Promise<void> {
    if (missingLimits(this.engine).length > 0) this.engine = await this.docker.info();
    requireLimits(this.engine);
  }

  /** Every container that runs anything needs it, and pruning does not. */
  async #provideToolbox(onProgress: OnProgress): Promise<ToolboxVolume> {
    await this.#requireLimits();
    const image = await ensureToolboxImage(this.docker, onProgress);
    await removeOldToolboxVolumes(this.docker, image, this.home);
    return ensureToolboxVolume(this.docker, image, this.#labels);
  }
}
