import { buffer } from "node:stream/consumers";
import type Docker from "dockerode";
import { type Header, pack } from "tar-stream";
import { statusOf, unlessMissing } from "../../engine/failures.ts";

export const labelNames = {
  /** Whose it is. Orphans are found by this alone. */
  slot: "drydock.slot",
  /** For people: the home folder of the runner that made it. */
  home: "drydock.home",
  /** On the volumes that hold a toolbox image: that image's id. */
  toolbox: "drydock.toolbox",
  /** On a volume that an overlay keeps its changes in: that overlay. */
  partOf: "drydock.part-of",
} as const;

export type Labels = Record<string, string>;

export async function removeContainer(container: Docker.Container): Promise<void> {
  try {
    await unlessMissing(container.remove({ force: true, v: true }));
  } catch (error) {
    if (statusOf(error) !== 409) throw error;
    // It is removing itself.
    await unlessMissing(container.wait({ condition: "removed" }));
  }
}

export const removeVolume = async (docker: Docker, name: string): Promise<void> =>
  void (await unlessMissing(docker.getVolume(name).remove()));

/** Adds files to a volume of a container that has not started. */
export async function putFiles(
  container: Docker.Container,
  path: string,
  entries: [Partial<Header> & { name: string }, string?][],
) {
  const archive = pack();
  for (const [header, content = ""] of entries) archive.entry(header, content);
  archive.finalize();
  await container.putArchive(await buffer(archive), { path });
}
