import { posix } from "node:path";
import type { Egress } from "../egress/egress.ts";

/**
 * Adds what a build needs beyond a sandbox's settings. Debian's apt and wget use GnuTLS, which reads no variable that
 * names authorities, and npm would look for its settings in the home folder of the step's user.
 */
export function withPackageTools({ env, files }: Pick<Egress, "env" | "files">): Pick<Egress, "env" | "files"> {
  const bundle = env.SSL_CERT_FILE ?? "";
  const [apt, wget] = [`${posix.dirname(bundle)}/apt.conf`, `${posix.dirname(bundle)}/wgetrc`];
  const npm = Object.keys(files).find((path) => path.endsWith("/.npmrc"));
  return {
    env: { ...env, APT_CONFIG: apt, WGETRC: wget, ...(npm && { npm_config_userconfig: npm }) },
    files: { ...files, [apt]: `Acquire::https::CaInfo "${bundle}";\n`, [wget]: `ca_certificate = ${bundle}\n` },
  };
}
