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
printf '%s\\n' "$@" | mmdebstrap --variant=essential --include=maven \\
  --customize-hook='rm -f "$1"/etc/apt/sources.list "$1"/etc/apt/sources.list.d/*' \\
  "$(. /etc/os-release && echo "$VERSION_CODENAME")" "$0" -`;

/** An image with Debian's Maven and Java, which the engine keeps between runs. */
export async function mavenImage(): Promise<string> {
  const docker = await connectEngine();
  async function make(repo: string) {
    const folder = await mkdtemp(join(tmpdir(), "drydock-maven-"));
    try {
      const archive = join(folder, "maven.tar");
      await run("bash", ["-c", script, archive, ...(await debianSources())]);
      const stream = await docker.importImage(createReadStream(archive), { repo, changes: "ENV PATH=/usr/bin:/bin" });
      for await (const _ of engineMessages(stream));
    } finally {
      await rm(folder, { recursive: true, force: true });
    }
  }
  return ensureImage(docker, { repository: "drydock/test-maven", inputs: [script], make }, () => {});
}
