import { randomBytes } from "node:crypto";
import type Docker from "dockerode";
import { sha256Of } from "../../../protocol/sha256.ts";
import { unlessMissing } from "../../engine/failures.ts";
import { sandboxPaths } from "../../toolbox/operation.ts";
import { HOSTS, PASSWD } from "../identity.ts";
import { type Labels, labelNames, putFiles, removeContainer, removeVolume } from "./resources.ts";

const FILLED = "drydock.filled";

export interface ToolboxVolume {
  name: string;
  /** A path on the engine's side. An engine writes no /etc/hosts for a container without a network. */
  hostsFile: string;
  /** The same, for a service whose image does not know the user that it runs as. */
  passwdFile: string;
}

const markerOf = (image: string) => `drydock-toolbox-${sha256Of(image + HOSTS + PASSWD).slice(0, 12)}`;
const inspect = (docker: Docker, name: string) => unlessMissing(docker.getVolume(name).inspect());

/** The name of the volume that was filled to the end from this image, if there is one. */
export const filledVolumeOf = async (docker: Docker, image: string) =>
  (await inspect(docker, markerOf(image)))?.Labels?.[FILLED];

/**
 * Copies the toolbox image into a volume, once for each engine. A copy is made under a name of its own, and then an
 * empty marker volume is made to point at it. Only the first marker sticks, so a half-made copy is never used.
 */
export async function ensureToolboxVolume(docker: Docker, image: string, labels: Labels): Promise<ToolboxVolume> {
  for (;;) {
    const name = (await filledVolumeOf(docker, image)) ?? (await fill(docker, image, labels));
    const volume = await inspect(docker, name);
    if (volume?.Labels?.[labelNames.toolbox])
      return { name, hostsFile: `${volume.Mountpoint}/hosts`, passwdFile: `${volume.Mountpoint}/passwd` };
    // Somebody pruned the copy. Mounting it since may have made an empty volume of that name.
    await removeVolume(docker, name);
    await removeVolume(docker, markerOf(image));
  }
}

async function fill(docker: Docker, image: string, labels: Labels): Promise<string> {
  const name = `${markerOf(image)}-${randomBytes(4).toString("hex")}`;
  await docker.createVolume({ Name: name, Labels: { ...labels, [labelNames.toolbox]: image } });
  let winner: string | undefined;
  try {
    // An engine copies the image's files into an empty volume mounted over them: Docker at once, Podman at the start.
    const container = await docker.createContainer({
      Image: image,
      Labels: labels,
      NetworkDisabled: true,
      HostConfig: { NetworkMode: "none", Mounts: [{ Type: "volume", Source: name, Target: sandboxPaths.toolbox }] },
    });
    try {
      await container.start();
      await container.wait();
      await putFiles(container, sandboxPaths.toolbox, [
        [{ name: "hosts", mode: 0o644 }, HOSTS],
        [{ name: "passwd", mode: 0o644 }, PASSWD],
      ]);
    } finally {
      await removeContainer(container);
    }
    await docker.createVolume({ Name: markerOf(image), Labels: { [labelNames.toolbox]: image, [FILLED]: name } });
    winner = await filledVolumeOf(docker, image);
    return winner ?? name;
  } finally {
    if (winner !== name) await removeVolume(docker, name);
  }
}

/** Removes the copies that this home made of other toolbox images, unless a container still has one, and names them. */
export async function removeOldToolboxVolumes(docker: Docker, image: string, home: string): Promise<string[]> {
  const removed: string[] = [];
  const { Volumes } = await docker.listVolumes({
    filters: { label: [labelNames.toolbox, `${labelNames.home}=${home}`] },
  });
  for (const { Name, Labels } of Volumes ?? []) {
    const from = Labels[labelNames.toolbox];
    if (!from || from === image) continue;
    await removeVolume(docker, Name).then(
      () => {
        removed.push(Name);
        return removeVolume(docker, markerOf(from));
      },
      () => {},
    );
  }
  return removed;
}
