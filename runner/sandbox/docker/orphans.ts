import type Docker from "dockerode";
import { labelNames, removeContainer, removeVolume } from "./resources.ts";
import type { Slot } from "./slots.ts";
import { filledVolumeOf } from "./toolbox-volume.ts";

/** Removes what a slot's last holder left behind: every container, and the volumes that are not caches. */
export async function reapOrphans(docker: Docker, slot: Slot): Promise<void> {
  const filters = { label: [`${labelNames.slot}=${slot.id}`] };
  const [containers, { Volumes }] = await Promise.all([
    docker.listContainers({ all: true, filters }),
    docker.listVolumes({ filters }),
  ]);
  await Promise.all(containers.map(({ Id }) => removeContainer(docker.getContainer(Id))));
  const remembered = new Set(slot.list().map(({ volume }) => volume));
  for (const { Name, Labels } of Volumes ?? []) {
    const toolboxImage = Labels[labelNames.toolbox];
    const keep = toolboxImage
      ? (await filledVolumeOf(docker, toolboxImage)) === Name
      : remembered.has(Labels[labelNames.partOf] ?? Name);
    if (!keep) await removeVolume(docker, Name);
  }
}
