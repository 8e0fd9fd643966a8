import type { Role } from "../../../protocol/team.ts";
import { connect, type RemoteOption } from "../../connect.ts";
import { findSession } from "../../find-session.ts";
import { printList } from "../../output/list.ts";
import { say } from "../../output/print.ts";

type Listing = RemoteOption & { json?: boolean };

export async function list(options: Listing): Promise<void> {
  const { projects } = await (await connect(options)).call("GET /v1/projects", {});
  printList(
    projects,
    options,
    {
      PROJECT: (project) => project.name,
      "YOUR ROLE": (project) => project.role,
      POLICY: (project) => (project.has_policy ? "its own" : "the server's"),
    },
    "You are in no project. Ask an admin to add you to one.",
  );
}

export async function add(name: string, options: RemoteOption): Promise<void> {
  await (await connect(options)).call("POST /v1/projects", { body: { name } });
  say(`Added project ${name}.`);
}

export async function members(project: string, options: Listing): Promise<void> {
  const { members } = await (await connect(options)).call("GET /v1/projects/{project}/members", { project });
  printList(members, options, { USER: ({ user }) => user, ROLE: ({ role }) => role }, `${project} has no members.`);
}

export async function setRole(project: string, user: string, role: Role, options: RemoteOption): Promise<void> {
  await (await connect(options)).call("PUT /v1/projects/{project}/members/{user}", { project, user, body: { role } });
  say(`${user} has the ${role} role in ${project}.`);
}

export async function removeMember(project: string, user: string, options: RemoteOption): Promise<void> {
  await (await connect(options)).call("DELETE /v1/projects/{project}/members/{user}", { project, user });
  say(`Removed ${user} from ${project}.`);
}

export async function share(prefix: string, options: RemoteOption & { off?: boolean }): Promise<void> {
  const client = await connect(options);
  const { id, project } = await findSession(client, prefix);
  await client.call("PUT /v1/sessions/{session}/sharing", { session: id, body: { shared: !options.off } });
  say(options.off ? `Session ${id} is private.` : `Session ${id} is shared with project ${project}.`);
}
