import type Docker from "dockerode";
import type { ImageProgram, ServiceSpec } from "../backend.ts";
import { confinedOptions, type Surroundings, scratch } from "./hardening.ts";

/** What an entrypoint needs to give its folders to a user, and to become that user. */
const TO_DROP_PRIVILEGES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETUID", "SETGID", "SETPCAP"];

export const programOf = ({ Config }: Docker.ImageInspectInfo): ImageProgram => ({
  entrypoint: [Config?.Entrypoint ?? []].flat(),
  command: Config?.Cmd ?? [],
  cwd: Config?.WorkingDir || "/",
});

/** Confined like a sandbox, but with the image's own user and no volume: all that it writes is held in memory. */
export function serviceOptions(
  { limits, writable }: ServiceSpec,
  command: string[],
  surroundings: Surroundings,
): Docker.ContainerCreateOptions {
  const { HostConfig, ...options } = confinedOptions(limits, [], command, surroundings);
  const folders = [...Object.keys(HostConfig?.Tmpfs ?? {}), "/run", "/var/tmp", ...writable];
  return {
    ...options,
    User: surroundings.image.Config?.User,
    HostConfig: {
      ...HostConfig,
      CapAdd: TO_DROP_PRIVILEGES,
      Tmpfs: Object.fromEntries(folders.map((folder) => [folder, scratch(limits.memory_mib / 2)])),
    },
  };
}
