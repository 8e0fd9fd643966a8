import type Docker from "dockerode";
import { MiB } from "../../../protocol/limits.ts";
import { resolvePath } from "../../../protocol/resolve-path.ts";
import { sandboxPaths } from "../../toolbox/operation.ts";
import type { ContainerSpec } from "../backend.ts";
import { HOSTNAME, SANDBOX_USER } from "../identity.ts";
import type { Labels } from "./resources.ts";
import type { ToolboxVolume } from "./toolbox-volume.ts";

export interface Surroundings {
  image: Docker.ImageInspectInfo;
  toolbox: ToolboxVolume;
  engineCpus: number;
  labels: Labels;
}

export const environmentOf = (image: Docker.ImageInspectInfo): Record<string, string> =>
  Object.fromEntries((image.Config?.Env ?? []).map((entry) => entry.split(/=(.*)/s, 2)));

/** A tmpfs counts as memory, so a full one must leave room for the toolbox. */
export const scratch = (mib: number) => `rw,exec,nosuid,nodev,mode=1777,size=${Math.floor(mib)}m`;

/** All that the engine is told about a sandbox. `layers` are the volumes that its own is made of. */
export function containerOptions(
  { limits, volume }: ContainerSpec,
  command: string[],
  surroundings: Surroundings & { layers: string[] },
) {
  // An engine lets nobody remove a volume that a container has, but knows nothing of an overlay's layers.
  const held = surroundings.layers.map((layer, index) => `${layer}:/.drydock-layers/${index}:ro,nocopy`);
  return confinedOptions(limits, [`${volume}:${sandboxPaths.volume}:nocopy`, ...held], command, surroundings);
}

/** Of the image's own settings, none is left in force. */
export function confinedOptions(
  limits: ContainerSpec["limits"],
  binds: string[],
  command: string[],
  { image, toolbox, engineCpus, labels }: Surroundings,
): Docker.ContainerCreateOptions {
  const ownEnv = { PATH: `${sandboxPaths.toolbox}/bin`, HOME: sandboxPaths.home };
  const taken = ["/tmp", sandboxPaths.toolbox, ...binds.map((bind) => bind.split(":")[1])];
  // Left alone, each VOLUME of the image would become a volume outside the disk limit.
  const imageVolumes = Object.keys(image.Config?.Volumes ?? {})
    .map((path) => resolvePath("/", path))
    .filter((path) => !taken.includes(path));
  return {
    Image: image.Id,
    Entrypoint: command,
    Cmd: [],
    // A name without a value unsets the image's variable.
    Env: [
      ...Object.keys(environmentOf(image)).filter((name) => !(name in ownEnv)),
      ...Object.entries(ownEnv).map(([name, value]) => `${name}=${value}`),
    ],
    User: `${SANDBOX_USER}:${SANDBOX_USER}`,
    WorkingDir: "/",
    Hostname: HOSTNAME,
    Healthcheck: { Test: ["NONE"] },
    Labels: labels,
    OpenStdin: true,
    StdinOnce: true,
    NetworkDisabled: true,
    HostConfig: {
      // Podman ignores NetworkDisabled.
      NetworkMode: "none",
      Runtime: process.env.AGENT_SANDBOX_RUNTIME || undefined,
      AutoRemove: true,
      Init: true,
      LogConfig: { Type: "none", Config: {} },
      CapDrop: ["ALL"],
      SecurityOpt: ["no-new-privileges"],
      ReadonlyRootfs: true,
      IpcMode: "private",
      Memory: limits.memory_mib * MiB,
      MemorySwap: limits.memory_mib * MiB,
      NanoCpus: Math.round(Math.min(limits.cpus, engineCpus) * 1e9),
      PidsLimit: limits.processes,
      ShmSize: Math.floor(limits.memory_mib / 8) * MiB,
      Tmpfs: {
        ...Object.fromEntries(imageVolumes.map((path) => [path, scratch(limits.memory_mib / 8)])),
        "/tmp": scratch(limits.memory_mib / 2),
      },
      Binds: [`${toolbox.name}:${sandboxPaths.toolbox}:ro,nocopy`, `${toolbox.hostsFile}:/etc/hosts:ro`, ...binds],
    },
  };
}
