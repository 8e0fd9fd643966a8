import { createReadStream } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { connectEngine } from "../../runner/engine/connect.ts";
import { engineMessages } from "../../runner/engine/progress.ts";
import { run } from "../../runner/images/apt.ts";
import { debianSources } from "../../runner/images/debian-base.ts";
import { ensureImage } from "../../runner/images/store.ts";

const script = `
eval "$(apt-config shell http_proxy Acquire::http::Proxy https_proxy Acquire::https::Proxy)"
export http_proxy https_proxy
printf '%s\\n' "\${@:3}" | mmdebstrap --variant=essential --include="$1" --customize-hook="$2" \\
  --customize-hook='rm -f "$1"/etc/apt/sources.list "$1"/etc/apt/sources.list.d/*' \\
  "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$0" -`;

interface DebianRecipe {
  packages: string[];
  /** A shell command that is given the image's root folder as $1. */
  customize?: string;
  /** Dockerfile instructions. */
  changes: string[];
}

/** The id of an image made of Debian's packages, which the engine keeps between runs. */
export async function debianImage(name: string, { packages, customize = "true", changes }: DebianRecipe) {
  const docker = await connectEngine();
  async function make(repo: string) {
    const folder = await mkdtemp(join(tmpdir(), `drydock-${name}-`));
    try {
      const archive = join(folder, "root.tar");
      await run("bash", ["-c", script, archive, packages.join(), customize, ...(await debianSources())]);
      for await (const _ of engineMessages(await docker.importImage(createReadStream(archive), { repo, changes })));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
  const inputs = [script, ...packages, customize, ...changes];
  return ensureImage(docker, { repository: `drydock/test-${name}`, inputs, make }, () => {});
}
