import type Docker from "dockerode";
import { environmentOf } from "../../sandbox/docker/hardening.ts";
import type { ToolboxSettings } from "../../sandbox/toolbox.ts";
import type { Builder } from "../builder.ts";
import { Build, type Workshop } from "./build.ts";
import { BuiltImages } from "./built-images.ts";

const DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

export function dockerBuilder(
  docker: Docker,
  home: string,
  toolbox: ToolboxSettings,
  surroundings: () => Promise<Workshop["surroundings"]>,
): Builder {
  const images = new BuiltImages(docker, home);
  return {
    architecture: async () => (await docker.version()).Arch,

    async settingsOf(digest) {
      const image = await docker.getImage(digest).inspect();
      const { User, WorkingDir, Shell, OnBuild } = (image.Config ?? {}) as Partial<typeof image.Config> & {
        Shell?: string[];
      };
      return {
        env: { PATH: DEFAULT_PATH, ...environmentOf(image) },
        user: User || "0",
        cwd: WorkingDir || "/",
        shell: Shell ?? ["/bin/sh", "-c"],
        triggers: OnBuild ?? [],
      };
    },

    find: (keyOrId) => images.find(keyOrId),
    build: async (request) => new Build({ docker, images, toolbox, surroundings: await surroundings() }, request).run(),
    prune: (limits) => images.prune(limits),
  };
}
