import { DrydockError } from "../../protocol/errors.ts";
import { sizeLimits } from "../../protocol/limits.ts";
import { RepositoryConfig } from "../../protocol/project.ts";
import { gitBytes } from "./git.ts";
import type { Store } from "./store.ts";

const PATH = ".agent/config.yaml";

/** What a fetched tree says about how it is built. */
export async function readRepositoryConfig(mirror: Store, tree: string): Promise<RepositoryConfig> {
  const reading = { ...mirror.git, input: `${tree}:${PATH}\n`, maxBytes: 2 * sizeLimits.configBytes };
  const reply = await gitBytes(["cat-file", "--batch=%(objecttype)", "--follow-symlinks"], reading);
  if (reply.toString("latin1", 0, 5) !== "blob\n") return {};
  const bytes = reply.subarray(5, -1);
  if (bytes.length > sizeLimits.configBytes) {
    throw new DrydockError("too_large", `The repository's ${PATH} is larger than 256 KiB. Shorten it.`);
  }
  const { parseConfigFile } = await import("../../protocol/config-file.ts");
  return RepositoryConfig.parse(parseConfigFile(RepositoryConfig, bytes.toString(), `The repository's ${PATH}`));
}
