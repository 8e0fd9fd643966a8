import type { Server } from "node:net";
import { isDeepStrictEqual } from "node:util";
import { DrydockError } from "../../../protocol/errors.ts";
import { resolvePath } from "../../../protocol/resolve-path.ts";
import type { Builder } from "../../builds/builder.ts";
import { inTurn } from "../../in-turn.ts";
import type { Backend, Container, ContainerSpec, ServiceContainer, ServiceSpec } from "../backend.ts";
import { programOf, SERVICE_FOLDERS, unprivilegedUser } from "../identity.ts";
import { PodApi } from "./api.ts";
import { LAUNCH } from "./gate.ts";
import { Images } from "./images.ts";
import { Isolation, openCanary } from "./isolation.ts";
import { ledgerInMemory } from "./ledger.ts";
import { type Furnishing, Manifests, type Owner, RUNNER_LABEL } from "./manifests.ts";
import { Pod } from "./pod.ts";
import type { KubernetesSettings } from "./settings.ts";

interface Started {
  pod: Pod;
  imageEnv: Record<string, string>;
}

function refuseToBuild(): never {
  const next = "Build the image elsewhere, push it to a registry, and name it in `image`";
  throw new DrydockError("invalid", `A runner on Kubernetes cannot build a project's image. ${next}.`);
}

const noBuilder: Builder = {
  architecture: async () => refuseToBuild(),
  settingsOf: async () => refuseToBuild(),
  find: async () => refuseToBuild(),
  build: async () => refuseToBuild(),
  prune: async () => [],
};

export async function connectKubernetesBackend(settings: KubernetesSettings, owner: Owner): Promise<Backend> {
  const api = new PodApi(owner.namespace);
  // A runner that was restarted within its pod still owns what it made before.
  await api.deleteAll(`${RUNNER_LABEL}=${owner.uid}`);
  return new KubernetesBackend(api, settings, owner, await openCanary(owner.address, settings.canary_port));
}

/**
 * A volume is a pod, and a container is one toolbox that runs in it over `exec`. So a sandbox is replaced with no help
 * from the scheduler, and its files stay where they are.
 */
class KubernetesBackend implements Backend {
  readonly ledger = ledgerInMemory();
  readonly #volumes = new Map<string, Started & { spec: ContainerSpec }>();
  readonly #closing = new AbortController();
  readonly #manifests: Manifests;
  readonly #images: Images;
  readonly #isolation: Isolation;

  constructor(
    private readonly api: PodApi,
    private readonly settings: KubernetesSettings,
    private readonly owner: Owner,
    private readonly canary: Server,
  ) {
    this.#manifests = new Manifests(settings, owner);
    this.#images = new Images(api, this.#manifests, settings, this.#closing.signal);
    this.#isolation = new Isolation(api, this.#manifests, settings, this.#closing.signal);
  }

  async ping(): Promise<void> {
    await Promise.all([this.api.read(this.owner.name), this.#isolation.prove()]);
  }

  readonly resolveImage: Backend["resolveImage"] = (...request) => this.#images.resolve(...request);

  /** Toolboxes of one pod could see each other, so a successor starts only once its predecessor has been removed. */
  start(spec: ContainerSpec, command: string[], signal: AbortSignal): Promise<Container> {
    return new Promise((started, failed) => {
      const occupy = async () => {
        const volume = await this.#volumeFor(spec, signal);
        const container = await this.#run(volume, command, () => volume.pod.clear());
        await new Promise<void>((vacated) =>
          started({ ...container, remove: () => container.remove().finally(vacated) }),
        );
      };
      inTurn(spec.volume, signal, occupy).catch(failed);
    });
  }

  async startService(spec: ServiceSpec, command: string[], signal: AbortSignal): Promise<ServiceContainer> {
    if (spec.asRoot) {
      const next = "Take it out of policy.root_services, or use an image that runs without root";
      throw new DrydockError("invalid", `No service starts as root on Kubernetes, as ${spec.digest} would. ${next}.`);
    }
    const config = await this.#images.configOf(spec.digest, signal);
    const paths = ["/tmp", ...SERVICE_FOLDERS, ...Object.keys(config.Volumes ?? {}), ...spec.writable];
    const folders = [...new Set(paths.map((path) => resolvePath("/", path)))].sort();
    const user = unprivilegedUser(config);
    const service = await this.#create(spec.digest, { kind: "service", limits: spec.limits, user, folders }, signal);
    const remove = () => service.pod.delete();
    const container = await this.#run(service, command, remove).catch(async (error) => {
      await remove();
      throw error;
    });
    return { ...container, program: programOf(config) };
  }

  builder = () => noBuilder;
  volumeSizes = async () => new Map<string, number>();
  prune = async () => [];
  vacant = () => [];

  async removeVolume(volume: string): Promise<void> {
    await this.#volumes.get(volume)?.pod.delete();
    this.#volumes.delete(volume);
  }

  async close(): Promise<void> {
    this.#closing.abort(new DrydockError("unavailable", "The runner is shutting down. Try again on another."));
    // What is left goes with the runner's pod.
    await this.api.deleteAll(`${RUNNER_LABEL}=${this.owner.uid}`).catch(() => {});
    this.canary.close();
  }

  /** A pod cannot change its limits, so a volume that is wanted in another shape starts empty. */
  async #volumeFor(spec: ContainerSpec, signal: AbortSignal): Promise<Started> {
    const known = this.#volumes.get(spec.volume);
    if (known && isDeepStrictEqual(known.spec, spec) && (await known.pod.clear())) return known;
    await this.removeVolume(spec.volume);
    const furnishing = { kind: "sandbox", limits: spec.limits, user: unprivilegedUser({}) } as const;
    const made = await this.#create(spec.digest, { ...furnishing, folders: ["/tmp"] }, signal);
    this.#volumes.set(spec.volume, { ...made, spec });
    return made;
  }

  async #create(image: string, furnishing: Furnishing, signal: AbortSignal): Promise<Started> {
    const pod = new Pod(this.api, furnishing.kind, this.settings.start_seconds);
    try {
      const manifest = this.#manifests.furnished(image, furnishing);
      await this.#isolation.vouchFor(pod.create(manifest, ({ state }) => state?.running, signal));
      return { pod, imageEnv: await pod.imageEnv() };
    } catch (error) {
      await pod.delete().catch(() => {});
      throw error;
    }
  }

  async #run({ pod, imageEnv }: Started, command: string[], end: () => Promise<unknown>): Promise<Container> {
    const { stdin, stdout, stderr, hangUp } = await this.api.exec(pod.name, [
      LAUNCH,
      this.settings.isolation,
      ...command,
    ]);
    let removed = false;
    async function remove() {
      hangUp();
      // By a second call the pod may belong to a successor.
      if (removed) return;
      removed = true;
      await end();
    }
    return { stdin, stdout, stderr, imageEnv, volumeId: pod.name, remove };
  }
}
