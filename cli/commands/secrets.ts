import { SecretName } from "../../protocol/policy.ts";
import { NewSecret } from "../../protocol/secrets.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { findProject } from "../find-project.ts";
import { printList } from "../output/list.ts";
import { say } from "../output/print.ts";
import { counted } from "../output/units.ts";
import { readHidden } from "../read-hidden.ts";

interface Options extends RemoteOption {
  project?: string;
  modelKey?: boolean;
  vault?: string;
  keychain?: string;
  json?: boolean;
}

/** The routes of a project's secrets, or of the model keys. */
async function scopeOf(options: Options) {
  const client = await connect(options);
  if (options.modelKey) {
    return {
      label: "the model keys",
      list: () => client.call("GET /v1/model-keys", {}),
      set: (secret: string, body: NewSecret) => client.call("PUT /v1/model-keys/{secret}", { secret, body }),
      remove: (secret: string) => client.call("DELETE /v1/model-keys/{secret}", { secret }),
    };
  }
  const project = await findProject(client, options);
  return {
    label: options.remote ? `project ${project}` : "your secrets",
    list: () => client.call("GET /v1/projects/{project}/secrets", { project }),
    set: (secret: string, body: NewSecret) =>
      client.call("PUT /v1/projects/{project}/secrets/{secret}", { project, secret, body }),
    remove: (secret: string) => client.call("DELETE /v1/projects/{project}/secrets/{secret}", { project, secret }),
  };
}

/** The name is not quoted back, as it may be `NAME=value`. */
function checkName(name: string): void {
  if (SecretName.safeParse(name).success) return;
  throw new UsageError(
    "A secret's name has letters, digits and underscores, like GITHUB_TOKEN, and no value after it.",
  );
}

export async function readSecret(name: string, { vault, keychain }: Options): Promise<NewSecret> {
  const reference = vault ?? keychain;
  const secret = NewSecret.safeParse(
    reference === undefined
      ? { kind: "stored", value: await readHidden(`The value of ${name} (not shown): `) }
      : { kind: vault === undefined ? "keychain" : "vault", reference },
  );
  if (secret.success) return secret.data;
  throw new UsageError(`${name} is not set: ${secret.error.issues[0]?.message}. Check it, and try again.`);
}

export async function set(name: string, options: Options, { args }: { args: string[] }): Promise<void> {
  checkName(name);
  if (args.length > 1) {
    throw new UsageError(
      `A value is never an argument, as those are seen by other programs. Run \`agent secrets set ${name}\` and type it, or pipe it in.`,
    );
  }
  const scope = await scopeOf(options);
  await scope.set(name, await readSecret(name, options));
  say(`Set ${name} in ${scope.label}.`);
}

export async function list(options: Options): Promise<void> {
  const scope = await scopeOf(options);
  const { secrets } = await scope.list();
  printList(
    secrets,
    options,
    {
      NAME: ({ name }) => name,
      KEPT: ({ kind, reference }) => `${kind} ${reference ?? ""}`.trim(),
      "SET BY": ({ updated_by }) => updated_by,
      ON: ({ updated_at }) => new Date(updated_at).toISOString().slice(0, 10),
    },
    `There is nothing in ${scope.label}. Add one with: agent secrets set NAME`,
  );
}

export async function remove(name: string, options: Options): Promise<void> {
  checkName(name);
  const scope = await scopeOf(options);
  const { removed } = await scope.remove(name);
  if (!removed) throw new Error(`There is no ${name} in ${scope.label}. See them with: agent secrets list`);
  say(`Removed ${name} from ${scope.label}.`);
}

export async function rotateKey(options: RemoteOption): Promise<void> {
  const { key, secrets } = await (await connect(options)).call("POST /v1/secret-keys/rotate", {});
  say(`Encrypted ${counted(secrets, "stored secret")} with key ${key}. Older backups need the older keys.`);
}
