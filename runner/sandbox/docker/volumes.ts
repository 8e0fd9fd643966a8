import type Docker from "dockerode";
import { diskUsage } from "../../engine/disk-usage.ts";
import { unlessMissing } from "../../engine/failures.ts";
import { sandboxPaths } from "../../toolbox/operation.ts";
import type { ContainerSpec } from "../backend.ts";
import { type Labels, labelNames, removeContainer, removeVolume } from "./resources.ts";

/** On an overlay: the volumes that it is made of. */
const LAYERS = "drydock.layers";

const partsOf = (volume: string) => [`${volume}-changes`, `${volume}-work`];

export interface Making {
  spec: ContainerSpec;
  /** The id of any image, for containers that are never started. */
  image: string;
  /** False to copy the seed instead. */
  overlay: boolean;
  signal: AbortSignal;
}

/** Workspace volumes. One that starts from a seed is an overlay on it, which the engine's own volume driver mounts. */
export class Volumes {
  constructor(
    private readonly docker: Docker,
    private readonly labels: Labels,
  ) {}

  /** The layers of a volume, none for a plain one. Undefined if it is missing, or was removed for lacking a layer. */
  async find(volume: string): Promise<string[] | undefined> {
    const found = await this.#inspect(volume);
    if (!found) return undefined;
    const layers = found.Labels?.[LAYERS]?.split(" ") ?? [];
    if ((await Promise.all(layers.map((layer) => this.#inspect(layer)))).every(Boolean)) return layers;
    await this.remove(volume);
    return undefined;
  }

  /** A seed that somebody has removed from the engine gives an empty volume. */
  async make({ spec, image, overlay, signal }: Making): Promise<{ layers: string[]; empty: boolean }> {
    const { volume: Name } = spec;
    const seed = spec.seed ? await this.#inspect(spec.seed) : undefined;
    if (seed && overlay) return { layers: await this.#layOver(seed, Name), empty: false };
    await this.docker.createVolume({ Name, Labels: this.labels });
    if (seed) await this.#copy(seed.Name, Name, image, signal);
    return { layers: [], empty: !seed };
  }

  async remove(volume: string): Promise<void> {
    await removeVolume(this.docker, volume);
    await Promise.all(partsOf(volume).map((part) => removeVolume(this.docker, part)));
  }

  /** An overlay's size is that of its changes. The engine walks every volume for this, so it is slow. */
  async sizes(): Promise<Map<string, number>> {
    const usage = await diskUsage(this.docker);
    const sizes = new Map<string, number>();
    for (const { Name, Labels, UsageData } of usage.Volumes ?? []) {
      const whole = Labels?.[labelNames.partOf] ?? Name;
      sizes.set(whole, (sizes.get(whole) ?? 0) + Math.max(UsageData?.Size ?? 0, 0));
    }
    return sizes;
  }

  #inspect(volume: string) {
    return unlessMissing(this.docker.getVolume(volume).inspect());
  }

  async #layOver(seed: Docker.VolumeInspectInfo, volume: string): Promise<string[]> {
    const parts = partsOf(volume);
    const [upper, work] = await Promise.all(
      parts.map(async (Name) => {
        await this.docker.createVolume({ Name, Labels: { ...this.labels, [labelNames.partOf]: volume } });
        return (await this.docker.getVolume(Name).inspect()).Mountpoint;
      }),
    );
    const layers = [seed.Name, ...parts];
    // Without redirect_dir, a folder of the seed could not be renamed.
    const o = `lowerdir=${seed.Mountpoint},upperdir=${upper},workdir=${work},redirect_dir=on,index=off`;
    await this.docker.createVolume({
      Name: volume,
      Labels: { ...this.labels, [LAYERS]: layers.join(" ") },
      DriverOpts: { type: "overlay", device: "overlay", o },
    });
    return layers;
  }

  /** An engine locks a container while it reads or writes an archive, so each end has its own. */
  async #copy(seed: string, volume: string, Image: string, abortSignal: AbortSignal): Promise<void> {
    const path = sandboxPaths.volume;
    const made: Docker.Container[] = [];
    const holding = async (bind: string) => {
      const options = { Image, Entrypoint: ["true"], Labels: this.labels, NetworkDisabled: true };
      const container = await this.docker.createContainer({ ...options, HostConfig: { Binds: [bind] } });
      made.push(container);
      return container;
    };
    const ended = new AbortController();
    try {
      const [from, to] = [await holding(`${seed}:${path}:ro,nocopy`), await holding(`${volume}:${path}:nocopy`)];
      const reading = AbortSignal.any([abortSignal, ended.signal]);
      const archive = await from.getArchive({ path: `${path}/.`, abortSignal: reading });
      await new Promise((resolve, reject) => {
        archive.on("error", reject);
        to.putArchive(archive, { path, abortSignal: reading }).then(resolve, reject);
      });
    } finally {
      ended.abort();
      await Promise.all(made.map(removeContainer));
    }
  }
}
