import type { SecretSettings } from "../../control-plane/secrets/open.ts";

const variable = (name: string) => process.env[name]?.trim() || undefined;

export const vaultSettings = (): SecretSettings["vault"] => ({
  address: variable("VAULT_ADDR"),
  token: variable("VAULT_TOKEN"),
  namespace: variable("VAULT_NAMESPACE"),
  prefix: variable("AGENT_VAULT_PREFIX"),
});

/** A server's. The local background process takes no keys from a shell, as the next shell may not have them. */
export const secretSettings = (): SecretSettings => ({ keys: variable("AGENT_SECRET_KEYS"), vault: vaultSettings() });
