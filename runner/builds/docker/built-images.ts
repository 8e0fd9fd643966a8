import type Docker from "dockerode";
import { DrydockError } from "../../../protocol/errors.ts";
import { DAY_MS } from "../../../protocol/limits.ts";
import { sha256Of } from "../../../protocol/sha256.ts";
import { statusOf, unlessMissing } from "../../engine/failures.ts";
import { labelNames } from "../../sandbox/docker/resources.ts";
import { type CacheLimits, chooseEvictions, type Freed } from "../../sandbox/eviction.ts";
import { buildLimits } from "../limits.ts";

const REPOSITORY = "drydock/built";
const PROJECT = "drydock.project";
/** What the image adds to its base. */
const BYTES = "drydock.bytes";

/** An image that a project built is reached only through that project's `build`, never by a name or an id. */
export function refuseIfBuilt(reference: string, image: Docker.ImageInspectInfo): Docker.ImageInspectInfo {
  if (!image.Config?.Labels?.[PROJECT]) return image;
  throw new DrydockError(
    "forbidden",
    `The image ${reference} was built for a project, and cannot be named. Name its base, or use \`build\`.`,
  );
}

/** The images that one installation has built. The time of an image's last tagging is that of its last use. */
export class BuiltImages {
  constructor(
    private readonly docker: Docker,
    private readonly home: string,
  ) {}

  labelsFor(project: string, bytes: number, base: Docker.ImageInspectInfo): Record<string, string> {
    const inherited = base.Config?.Labels?.[PROJECT] ? Number(base.Config.Labels[BYTES]) : 0;
    // With its builder's slot, a container that somebody starts from the image would be taken for an orphan.
    return { [PROJECT]: project, [BYTES]: `${inherited + bytes}`, [labelNames.home]: this.home, [labelNames.slot]: "" };
  }

  async find(keyOrId: string): Promise<string | undefined> {
    const name = keyOrId.startsWith("sha256:") ? keyOrId : `${REPOSITORY}:${this.tagOf(keyOrId)}`;
    const image = await unlessMissing(this.docker.getImage(name).inspect());
    const tag = image?.RepoTags?.find((each) => each.startsWith(`${REPOSITORY}:`))?.split(":")[1];
    if (image && tag) await this.docker.getImage(image.Id).tag({ repo: REPOSITORY, tag });
    return image?.Id;
  }

  /** Gives the image under `key`, which is another's if that process finished the same build first. */
  async keep(id: string, key: string, project: string): Promise<string> {
    const first = await this.find(key);
    if (first) return first;
    await this.docker.getImage(id).tag({ repo: REPOSITORY, tag: this.tagOf(key) });
    const own = (await this.list(`${PROJECT}=${project}`)).filter(({ tagged }) => tagged);
    for (const { name } of own.sort((a, b) => b.usedAt - a.usedAt).slice(buildLimits.imagesPerProject))
      await this.remove(name);
    return id;
  }

  async prune(limits: CacheLimits): Promise<Freed[]> {
    const now = Date.now();
    const all = await this.list(PROJECT);
    // One without a tag is a stage of a build, which is under way or was killed.
    const abandoned = all.filter(({ tagged, usedAt }) => !tagged && now - usedAt > DAY_MS);
    const freed: Freed[] = [];
    for (const { name, bytes } of [
      ...abandoned,
      ...chooseEvictions(
        all.filter(({ tagged }) => tagged),
        limits,
        now,
      ),
    ]) {
      if (await this.remove(name)) freed.push({ kind: "built image", bytes });
    }
    return freed;
  }

  /** False if a container or a later stage needs it. */
  remove(id: string): Promise<boolean> {
    return this.docker
      .getImage(id)
      .remove()
      .then(
        () => true,
        (error) => ([404, 409].includes(statusOf(error) ?? 0) ? false : Promise.reject(error)),
      );
  }

  /** Two installations on one engine may each have a project of the same name. */
  private tagOf(key: string): string {
    return sha256Of(`${key} ${this.home}`);
  }

  private async list(label: string) {
    const listed = await this.docker.listImages({ filters: { label: [label, `${labelNames.home}=${this.home}`] } });
    const images = await Promise.all(listed.map(({ Id }) => unlessMissing(this.docker.getImage(Id).inspect())));
    return images
      .filter((image) => image !== undefined)
      .map(
        ({
          Id,
          RepoTags,
          Created,
          Config,
          Metadata,
        }: Docker.ImageInspectInfo & { Metadata?: { LastTagTime?: string } }) => ({
          name: Id,
          tagged: RepoTags?.length > 0,
          usedAt: Math.max(Date.parse(Created), Date.parse(Metadata?.LastTagTime ?? Created)),
          bytes: Number(Config.Labels[BYTES]),
          inUse: false,
        }),
      );
  }
}
