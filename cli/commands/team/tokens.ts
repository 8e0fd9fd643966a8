import { connect, type RemoteOption } from "../../connect.ts";
import { printList } from "../../output/list.ts";
import { print, printJson, say } from "../../output/print.ts";
import { localTime } from "../../output/units.ts";

interface CreateOptions extends RemoteOption {
  user?: string;
  project?: string[];
  readOnly?: boolean;
  runner?: boolean;
  /** In seconds. */
  expires?: number;
  json?: boolean;
}

export async function list(options: RemoteOption & { json?: boolean }): Promise<void> {
  const { tokens } = await (await connect(options)).call("GET /v1/tokens", {});
  printList(tokens, options, {
    TOKEN: (token) => token.id,
    USER: (token) => token.user,
    MAY: (token) => (token.kind === "runner" ? "run jobs" : token.read_only ? "read" : "read and write"),
    PROJECTS: (token) => token.projects?.join(",") ?? "any",
    EXPIRES: (token) => (token.expires_at > Date.now() ? localTime(token.expires_at) : "expired"),
    LABEL: (token) => token.label,
  });
}

export async function create(label: string, options: CreateOptions): Promise<void> {
  const { user, project: projects, readOnly: read_only, runner, expires: seconds } = options;
  const issued = await (await connect(options)).call("POST /v1/tokens", {
    body: { label, kind: runner ? "runner" : "user", user, projects, read_only, seconds },
  });
  if (options.json) return printJson(issued);
  say(`Token ${issued.id} expires ${localTime(issued.expires_at)}. Its value is shown only now.`);
  print(issued.token);
}

export async function revoke(token: string, options: RemoteOption & { keepMade?: boolean }): Promise<void> {
  const client = await connect(options);
  // A value given by mistake must not end up in a URL, and so in a proxy's log.
  const { tokens } = await client.call("GET /v1/tokens", {});
  if (!tokens.some(({ id }) => id === token)) throw new Error("You have no token with that id. See: agent tokens");
  const made = await client.call("DELETE /v1/tokens/{token}", {
    token,
    query: { made: options.keepMade ? "keep" : "end" },
  });
  say(`Revoked token ${token}.`);
  const ended = {
    "Revoked tokens": made.tokens,
    "Paused schedules": made.schedules,
    "Removed webhooks": made.webhooks,
  };
  for (const [what, ids] of Object.entries(ended)) if (ids.length > 0) say(`${what} made with it: ${ids.join(", ")}.`);
}

export async function rotateKeys(options: RemoteOption): Promise<void> {
  const { kid, retires_at } = await (await connect(options)).call("POST /v1/keys/rotate", {});
  say(`Job tokens are now signed with key ${kid}. Older keys retire by ${localTime(retires_at)}.`);
}
