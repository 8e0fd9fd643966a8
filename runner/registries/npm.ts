import type { Registry } from "../../protocol/policy.ts";
import { baseOf } from "./access.ts";

/** Read by npm and pnpm. Of two lines for one scope, the later wins. */
export const npmrc = (registries: Extract<Registry, { kind: "npm" }>[]) =>
  registries
    .flatMap((registry) => {
      const keys = registry.scopes?.map((scope) => `${scope}:registry`) ?? ["registry"];
      return keys.map((key) => `${key}=${baseOf(registry)}\n`);
    })
    .join("");
