import type { EgressRule, Registry } from "../../protocol/policy.ts";

export const baseOf = ({ url }: Registry) => new URL(url.replace(/\/?$/, "/"));

/** Downloads below a registry's URL. A Python index keeps its files beside `simple/`, not in it. */
export function downloadRule(registry: Registry): EgressRule {
  const { hostname, port, pathname } = baseOf(registry);
  const root = registry.kind === "pypi" ? pathname.replace(/\/\+?simple\/$/, "/") : pathname;
  return {
    host: hostname,
    ports: [Number(port || 443)],
    methods: ["GET", "HEAD"],
    paths: [`${root}*`, ...(registry.extra_paths ?? [])],
    public_only: registry.public_only,
  };
}

export const authorizationOf = ({ username }: Registry, secret: string) =>
  username === undefined
    ? { scheme: "Bearer", login: secret }
    : { scheme: "Basic", login: Buffer.from(`${username}:${secret}`).toString("base64") };
