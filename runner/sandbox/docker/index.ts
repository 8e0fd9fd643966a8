import type { Sandboxes } from "../sandbox.ts";
import { createSandboxes, type SandboxesOptions } from "../sandboxes.ts";
import { connectDockerBackend } from "./backend.ts";

/** Sandboxes in Docker or Podman. Several runners may share one `home` and one engine. */
export const createDockerSandboxes = ({ home, ...options }: SandboxesOptions & { home: string }): Sandboxes =>
  createSandboxes(() => connectDockerBackend(home, options.log), options);
