import { Policy } from "../../../protocol/policy.ts";
import { rulesOf } from "../../../runner/egress/rules.ts";
import { readConfig } from "../../config/load.ts";
import { connect, type RemoteOption } from "../../connect.ts";
import { UsageError } from "../../exit.ts";
import { findProject, type ProjectOption } from "../../find-project.ts";
import { printList } from "../../output/list.ts";
import { say } from "../../output/print.ts";
import { localTime } from "../../output/units.ts";

export async function setPolicy(project: string, file: string, options: RemoteOption): Promise<void> {
  const written = (await readConfig(file)).policy;
  if (!written)
    throw new UsageError(`There is no \`policy:\` in ${file}. Name a file that is written like config.yaml.`);
  const policy = Policy.parse(written);
  // A rule that cannot be read is refused now, not in each of the project's runs.
  rulesOf(policy.egress);
  await (await connect(options)).call("PUT /v1/projects/{project}/policy", { project, body: { policy } });
  say(`Runs that start in ${project} from now on use this policy in place of the server's.`);
}

export async function clearPolicy(project: string, options: RemoteOption): Promise<void> {
  await (await connect(options)).call("PUT /v1/projects/{project}/policy", { project, body: { policy: null } });
  say(`Runs that start in ${project} from now on use the server's policy.`);
}

export async function grants(options: ProjectOption & { revoke?: string; json?: boolean }): Promise<void> {
  const client = await connect(options);
  const project = await findProject(client, options);
  if (options.revoke) {
    await client.call("DELETE /v1/projects/{project}/grants/{grant}", { project, grant: options.revoke });
    return say(`Revoked grant ${options.revoke}. New sessions will ask again.`);
  }
  printList(
    (await client.call("GET /v1/projects/{project}/grants", { project })).grants,
    options,
    {
      GRANT: (grant) => grant.id,
      USER: (grant) => grant.user,
      SINCE: (grant) => localTime(grant.created_at),
      ALLOWS: (grant) => grant.subject,
    },
    'Nothing has been allowed "always".',
  );
}
