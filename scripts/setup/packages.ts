import { existsSync } from "node:fs";
import { installPackages, runAsRoot } from "../../runner/images/apt.ts";

/** Installs packages for their programs alone. Debian would also start their services, now and at each boot. */
export async function installWithoutServices(packages: string[], units: string[]) {
  if (units.length === 0 || !existsSync("/run/systemd/system")) return installPackages(packages);
  await runAsRoot("systemctl", ["mask", "--runtime", ...units]);
  try {
    await installPackages(packages);
  } finally {
    await runAsRoot("systemctl", ["unmask", "--runtime", ...units]);
  }
  await runAsRoot("systemctl", ["disable", ...units]);
}
