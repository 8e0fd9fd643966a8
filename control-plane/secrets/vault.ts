import { z } from "zod";
import { DrydockError, messageOf } from "../../protocol/errors.ts";

export interface VaultSettings {
  address?: string;
  token?: string;
  namespace?: string;
}

const PATIENCE_MS = 5000;

const Reply = z.object({ data: z.record(z.string(), z.unknown()) });
const Mount = z.object({
  path: z.string(),
  type: z.enum(["kv", "generic"]),
  options: z.object({ version: z.string().optional() }).nullish(),
});

const refusals: Record<number, string> = {
  403: "Vault denied access. Check the path, and that VAULT_TOKEN is valid and may read it",
  404: "Vault has nothing there. Check the path",
  503: "Vault is sealed or down. Unseal it",
};

const problem = (text: string) => new DrydockError("conflict", text);

async function get({ address, token, namespace }: VaultSettings, path: string) {
  if (!address || !token) throw problem("VAULT_ADDR and VAULT_TOKEN are not both set. Start the server with them");
  // An error about a header would quote it.
  if (/[^!-~]/.test(token)) throw problem("VAULT_TOKEN holds a space or an unprintable character. Correct it");
  const response = await fetch(`${address.replace(/\/+$/, "")}/v1/${path}`, {
    headers: {
      "x-vault-token": token,
      "x-vault-request": "true",
      ...(namespace && { "x-vault-namespace": namespace }),
    },
    // The token would follow a redirect to any host.
    redirect: "manual",
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch((error) => {
    throw problem(`Vault cannot be reached (${messageOf(error.cause ?? error)}). Check VAULT_ADDR`);
  });
  const reply = Reply.safeParse(await response.json().catch(() => null));
  if (response.ok && reply.success) return reply.data;
  throw problem(
    refusals[response.status] ?? `HTTP ${response.status} is not a secret from Vault. Check that VAULT_ADDR is its API`,
  );
}

/** Reads `MOUNT/PATH#FIELD` from a key/value engine of either version. The path is written as for `vault kv get`. */
export async function readVault(settings: VaultSettings, reference: string): Promise<unknown> {
  const [path = "", field = ""] = reference.split("#");
  const { data: mount } = Mount.safeParse((await get(settings, `sys/internal/ui/mounts/${path}`)).data);
  if (!mount) throw problem("it is not in a key/value engine. Name a path in one");
  const { data } =
    mount.options?.version === "2"
      ? Reply.parse((await get(settings, `${mount.path}data/${path.slice(mount.path.length)}`)).data)
      : await get(settings, path);
  if (Object.hasOwn(data, field)) return data[field];
  throw problem(`it has no field ${field}. Name another after the #`);
}
