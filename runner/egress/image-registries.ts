import { DrydockError } from "../../protocol/errors.ts";
import type { EgressPolicy } from "../../protocol/policy.ts";
import { registryOf } from "../engine/credentials.ts";
import { decide, vetHost } from "./decide.ts";
import { parseTarget } from "./hosts.ts";

/** The engine looks names up and follows redirects by itself, so a host that a repository picks could lead it anywhere. */
const WELL_KNOWN = new Set([
  "index.docker.io",
  "ghcr.io",
  "quay.io",
  "gcr.io",
  "mirror.gcr.io",
  "registry.k8s.io",
  "mcr.microsoft.com",
  "public.ecr.aws",
  "registry.gitlab.com",
  "docker.elastic.co",
]);

/** Refuses an untrusted image, unless its registry is well known, or is a host that the sandbox itself may reach. */
export async function vetImageRegistry(policy: EgressPolicy, image: string): Promise<void> {
  const registry = registryOf(image);
  if (WELL_KNOWN.has(registry)) return;
  const target = parseTarget(registry, 443);
  if (!target || decide(policy, target).verdict !== "allow") {
    throw new DrydockError("forbidden", "Its registry is not a well-known one, and no egress rule allows it.");
  }
  await vetHost(policy, target.host, target.port);
}
