import { z } from "zod";
import { parseConfigFile } from "../../../protocol/config-file.ts";
import { DrydockError } from "../../../protocol/errors.ts";
import { GitHubConfig } from "../../../protocol/github-app.ts";
import { KiB, sizeLimits } from "../../../protocol/limits.ts";
import { ProjectSettings } from "../../../protocol/project.ts";
import { RunnerLabels } from "../../../protocol/runners.ts";
import { RunLimits } from "../../../protocol/settings.ts";
import { digestOf } from "../../../protocol/sha256.ts";
import { unless } from "../client.ts";
import { tipOf } from "../commits.ts";
import type { Site } from "../outbox/access.ts";

const PATH = ".agent/config.yaml";

/** The runner reads the other keys, from the same commit. */
const Read = z.object({
  github: GitHubConfig.prefault({}),
  check: ProjectSettings.shape.check,
  limits: RunLimits.optional(),
  runs_on: RunnerLabels.optional(),
});

export type BaseConfig = Awaited<ReturnType<typeof readBaseConfig>>;

/** The config at the tip of a branch, by default of the default branch. */
export async function readBaseConfig({ github, repository }: Site, named: string | undefined) {
  const branch = named ?? (await github.request("GET /repos/{owner}/{repo}", { ...repository })).data.default_branch;
  const commit = await tipOf(github, repository, branch);
  if (!commit) throw new DrydockError("not_found", `The base branch ${branch} is gone. Choose another.`);
  const asked = github.request("GET /repos/{owner}/{repo}/contents/{path}", { ...repository, path: PATH, ref: commit });
  const file = (await asked.catch(unless(404)))?.data;
  const name = `${PATH} on ${branch}`;
  if (file && (Array.isArray(file) || file.type !== "file" || file.size > sizeLimits.configBytes)) {
    throw new DrydockError("invalid", `${name} is not a file of at most ${sizeLimits.configBytes / KiB} KiB. Mend it.`);
  }
  const written = parseConfigFile(Read, Buffer.from(file?.content ?? "", "base64").toString(), name);
  // A project's trust in a config goes by this digest.
  return { ...Read.parse(written), branch, commit, digest: digestOf(written) };
}

/** With no regular expression, whose time could grow with each star. */
function fits(pattern: string, name: string): boolean {
  const [first = "", ...parts] = pattern.split("*");
  const last = parts.pop();
  if (last === undefined || !name.startsWith(first)) return pattern === name;
  let at = first.length;
  for (const part of parts) {
    const found = name.indexOf(part, at);
    if (found < 0) return false;
    at = found + part.length;
  }
  return name.slice(at).endsWith(last);
}

/** The job's own entry, or else the first pattern that fits it. */
export function checkOfJob(jobs: Record<string, string>, name: string): string | undefined {
  return Object.hasOwn(jobs, name) ? jobs[name] : Object.entries(jobs).find(([pattern]) => fits(pattern, name))?.[1];
}
