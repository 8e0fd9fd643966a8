import type Docker from "dockerode";
import type { ImageProgram, ServiceSpec } from "../backend.ts";
import { confinedOptions, SANDBOX_USER, type Surroundings, scratch } from "./hardening.ts";

/** What an entrypoint needs to give its folders to a user, and to become that user. */
const TO_DROP_PRIVILEGES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "SETUID", "SETGID", "SETPCAP"];

export const programOf = ({ Config }: Docker.ImageInspectInfo): ImageProgram => ({
  entrypoint: [Config?.Entrypoint ?? []].flat(),
  command: Config?.Cmd ?? [],
  cwd: Config?.WorkingDir || "/",
});

/** A user's name says nothing of its id, so only a number other than root's is taken from the image. */
function unprivilegedUser({ Config }: Docker.ImageInspectInfo) {
  const [, user, group] = /^([1-9]\d{0,8})(?::(\d{1,9}))?$/.exec(Config?.User ?? "") ?? [];
  const uid = Number(user ?? SANDBOX_USER);
  return { uid, gid: Number(group ?? uid) };
}

/** Confined like a sandbox, but with no volume: all that it writes is held in memory. */
export function serviceOptions(
  { limits, writable, asRoot }: ServiceSpec,
  command: string[],
  surroundings: Surroundings,
): Docker.ContainerCreateOptions {
  const { image, toolbox } = surroundings;
  const { uid, gid } = unprivilegedUser(image);
  // PostgreSQL wants a user that has a name, and that owns its data folder.
  const passwd = !asRoot && uid === SANDBOX_USER ? [`${toolbox.passwdFile}:/etc/passwd:ro`] : [];
  const mount = `${scratch(limits.memory_mib / 2)}${asRoot ? "" : `,uid=${uid},gid=${gid}`}`;
  const { HostConfig, ...options } = confinedOptions(limits, passwd, command, surroundings);
  const folders = [...Object.keys(HostConfig?.Tmpfs ?? {}), "/run", "/var/tmp", ...writable];
  return {
    ...options,
    User: asRoot ? image.Config?.User : `${uid}:${gid}`,
    HostConfig: {
      ...HostConfig,
      CapAdd: asRoot ? TO_DROP_PRIVILEGES : [],
      Tmpfs: Object.fromEntries(folders.map((folder) => [folder, mount])),
    },
  };
}
