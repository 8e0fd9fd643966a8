import type { z } from "zod";
import { checkGitUrl } from "../../protocol/git-url.ts";
import type { RepositoryAuth } from "../../protocol/repositories.ts";
import { connect } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { findProject, type ProjectOption } from "../find-project.ts";
import { printList } from "../output/list.ts";
import { say } from "../output/print.ts";
import { readSecret } from "./secrets.ts";

interface AddOptions extends ProjectOption {
  prefix?: boolean;
  write?: boolean;
  username?: string;
  hostKey?: string;
  app?: string;
  installation?: string;
  vault?: string;
}

const KINDS = { token: "token", ssh: "deploy key", github_app: "App key" };

async function open(options: ProjectOption) {
  const client = await connect(options);
  return { client, project: await findProject(client, options) };
}

function authOf(url: string, { username, hostKey, app, installation }: AddOptions): z.input<typeof RepositoryAuth> {
  if (app && installation) return { kind: "github_app", app, installation };
  if (app || installation) throw new UsageError("A GitHub App needs both --app and --installation.");
  if (checkGitUrl(url) && !hostKey) return { kind: "token", username };
  // Lines of known_hosts or ssh-keyscan start with the host, and those of a .pub file end in a comment.
  const host_keys = hostKey?.match(/\b(ssh|ecdsa)-\S+ AAAA\S+/g);
  if (host_keys) return { kind: "ssh", host_keys };
  throw new UsageError('A deploy key needs the key that the host publishes, as in --host-key "ssh-ed25519 AAAA…".');
}

export async function add(url: string, options: AddOptions): Promise<void> {
  const auth = authOf(url, options);
  const { client, project } = await open(options);
  const secret = await readSecret(`the ${KINDS[auth.kind]}`, options);
  if (auth.kind !== "token" && secret.kind === "stored" && !/^-----BEGIN [A-Z ]*PRIVATE KEY-----/.test(secret.value)) {
    throw new UsageError("That is not a private key. Give the key's file on stdin, with no passphrase.");
  }
  const { prefix, write } = options;
  await client.call("PUT /v1/projects/{project}/repositories", { project, body: { url, prefix, write, auth, secret } });
  say(`Project ${project} can now ${write ? "fetch and push to" : "fetch"} ${prefix ? "all below " : ""}${url}.`);
}

export async function list(options: ProjectOption & { json?: boolean }): Promise<void> {
  const { client, project } = await open(options);
  const { repositories } = await client.call("GET /v1/projects/{project}/repositories", { project });
  printList(
    repositories,
    options,
    {
      URL: ({ url, prefix }) => (prefix ? `${url} (prefix)` : url),
      WITH: ({ auth }) => KINDS[auth.kind],
      ACCESS: ({ write }) => (write ? "write" : "read"),
      "BOUND BY": ({ author }) => author,
    },
    `Project ${project} has no repositories. Bind one with: agent repos add URL`,
  );
}

export async function remove(url: string, options: ProjectOption): Promise<void> {
  checkGitUrl(url);
  const { client, project } = await open(options);
  const { removed } = await client.call("DELETE /v1/projects/{project}/repositories", { project, query: { url } });
  if (!removed) throw new Error(`${url} is not bound to project ${project}. See what is with: agent repos list`);
  say(`Removed ${url} from project ${project}.`);
}
