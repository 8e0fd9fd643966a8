import type { Registry } from "../../protocol/policy.ts";
import { baseOf } from "./access.ts";

/** They replace PyPI, where anybody could publish a higher version under a private package's name. */
export function pythonIndexes(registries: Registry[]): Record<string, string> {
  const urls = registries.map((registry) => baseOf(registry).href);
  const variables = {
    PIP_INDEX_URL: urls.slice(0, 1),
    PIP_EXTRA_INDEX_URL: urls.slice(1),
    // uv asks its default index last.
    UV_INDEX: urls.slice(0, -1),
    UV_DEFAULT_INDEX: urls.slice(-1),
  };
  return Object.fromEntries(
    Object.entries(variables).flatMap(([name, listed]) => (listed.length > 0 ? [[name, listed.join(" ")]] : [])),
  );
}
