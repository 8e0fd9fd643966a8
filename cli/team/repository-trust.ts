import type { Client } from "../../protocol/client.ts";
import { restrictionOf, settingsBeyond } from "../config/layers.ts";
import { projectConfigPath, readProjectConfig } from "../config/load.ts";
import { configDigest } from "../config/trust.ts";
import { say } from "../output/print.ts";
import type { Tree } from "../tree/locate.ts";

type RepositoryConfig = Awaited<ReturnType<typeof readRepositoryConfig>>;

/** A repository's config as a server sees it: a digest, and the part of its policy that a project can take on. */
export async function readRepositoryConfig({ root, source }: Tree) {
  const path = projectConfigPath(root);
  const config = await readProjectConfig(root);
  const { egress, permissions } = config.policy ?? {};
  const policy = {
    egress: {
      presets: egress?.presets,
      allow: egress?.allow,
      deny: egress?.deny,
      credentials: egress?.credentials,
      registries: egress?.registries,
    },
    permissions: { allow: permissions?.allow, ask: permissions?.ask, deny: permissions?.deny },
  };
  const commands = (["build", "setup"] as const).filter((key) => config[key]);
  const needingTrust = settingsBeyond(policy, restrictionOf(config), "policy");
  return {
    path,
    name: source.name,
    digest: configDigest(config),
    policy,
    commands,
    needingTrust,
    worthTrusting: commands.length + needingTrust.length > 0,
    neverApplied: settingsBeyond(
      { providers: config.providers, sandbox: config.sandbox, ca_file: config.ca_file, policy: config.policy },
      { policy },
    ),
  };
}

/** `grants` are those of this very config, and of any other under the repository's name. */
export async function standingOf(client: Client, project: string, { path, name, digest }: RepositoryConfig) {
  const { trusted } = await client.call("GET /v1/projects/{project}/trust", { project });
  const grants = trusted.filter(({ config, repository }) => config === digest || repository === name);
  const current = grants.find(({ config }) => config === digest);
  const standing = current
    ? `is trusted by project ${project} (granted by ${current.author})`
    : grants.length > 0
      ? `has changed since project ${project} trusted it`
      : `is not trusted by project ${project}`;
  return { grants, isTrusted: current !== undefined, sentence: `${path} ${standing}` };
}

export async function noteIfIgnored(client: Client, remote: string, session: string, config: RepositoryConfig) {
  const { project } = await client.call("GET /v1/sessions/{session}", { session });
  const { isTrusted, sentence } = await standingOf(client, project, config);
  if (isTrusted) return;
  say(
    `${sentence}, so these settings are ignored: ${config.needingTrust.join(", ")}. An admin of the project can read it, then run: agent trust grant --remote ${remote} --project ${project}`,
  );
}
