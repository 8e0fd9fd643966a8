import { connect, type RemoteOption } from "../../connect.ts";
import { printList } from "../../output/list.ts";
import { say } from "../../output/print.ts";
import { localTime } from "../../output/units.ts";

export async function list(options: RemoteOption & { json?: boolean }): Promise<void> {
  const { users } = await (await connect(options)).call("GET /v1/users", {});
  printList(users, options, {
    USER: (user) => user.name,
    STANDING: (user) => (user.disabled ? "disabled" : user.admin ? "server admin" : "user"),
    ADDED: (user) => localTime(user.created_at),
    PROVIDER: (user) => user.issuer ?? "-",
  });
}

export async function add(name: string, options: RemoteOption & { admin?: boolean }): Promise<void> {
  await (await connect(options)).call("POST /v1/users", { body: { name, admin: options.admin } });
  const next = `agent projects set-role PROJECT ${name} member --remote ${options.remote}`;
  say(`Added ${name}. Give them a role with: ${next}`);
}

const change = (body: { admin?: boolean; disabled?: boolean }, outcome: string) =>
  async function changeUser(user: string, options: RemoteOption): Promise<void> {
    await (await connect(options)).call("PATCH /v1/users/{user}", { user, body });
    say(`${user} ${outcome}.`);
  };

export const disable = change({ disabled: true }, "is disabled. Their tokens are revoked and their runs cancelled");
export const enable = change({ disabled: false }, "may sign in again");
export const promote = change({ admin: true }, "is a server admin");
export const demote = change({ admin: false }, "is not a server admin");
