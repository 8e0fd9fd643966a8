import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../protocol/errors.ts";
import { hasApt, run } from "../../runner/images/apt.ts";
import { shippedFile } from "../../runner/installation.ts";
import { installWithoutServices } from "./packages.ts";
import { extendPath, findProgram } from "./path.ts";

const programs = [
  { name: "git", debian: "git", suites: "workspaces and patches" },
  { name: "initdb", debian: "postgresql", unit: "postgresql.service", suites: "PostgreSQL" },
  { name: "docker-registry", debian: "docker-registry", unit: "docker-registry.service", suites: "image registries" },
  { name: "busybox", debian: "busybox-static", suites: "BusyBox images" },
  { name: "rg", debian: "ripgrep", suites: "search" },
  { name: "tmux", debian: "tmux", suites: "the terminal" },
  { name: "zsh", debian: "zsh", suites: "completion in zsh" },
  { name: "fish", debian: "fish", suites: "completion in fish" },
  { name: "mmdebstrap", debian: "mmdebstrap uidmap", suites: "Maven and images made from packages" },
  { name: "sshd", debian: "openssh-server", unit: "ssh.service", suites: "deploy keys" },
  { name: "git-lfs", debian: "git-lfs", suites: "LFS in a local session" },
  { name: "dbus-daemon", debian: "dbus-daemon", suites: "the keychain" },
  { name: "gnome-keyring-daemon", debian: "gnome-keyring", suites: "the keychain" },
  { name: "secret-tool", debian: "libsecret-tools", suites: "the keychain" },
  { name: "host-local", debian: "containernetworking-plugins", suites: "Kubernetes" },
  { name: "iptables", debian: "iptables", suites: "Kubernetes" },
  { name: "openssl", debian: "openssl", suites: "Kubernetes" },
  { name: "lsattr", debian: "e2fsprogs", suites: "Compose" },
  { name: "ip", debian: "iproute2", suites: "Kubernetes" },
  {
    name: "kubelet",
    conda: "kubernetes-server=1.34 kubernetes-node=1.34 kubernetes-client=1.34 kubernetes-helm etcd coredns",
    suites: "Kubernetes",
  },
  { name: "promtool", debian: "prometheus", unit: "prometheus.service", suites: "metrics and alert rules" },
  { name: "chromium", debian: "chromium", suites: "the console" },
  { name: "minio", conda: "minio-server", suites: "S3" },
  { name: "act", conda: "act", suites: "the GitHub Action under act" },
  { name: "actionlint", conda: "actionlint", suites: "the example workflows" },
  { name: "docker-compose", conda: "docker-compose", suites: "Compose" },
  { name: "weed", conda: "seaweedfs=4.18", suites: "Compose" },
  { name: "vault", conda: "vault", suites: "Vault" },
];

const postgresVersions = "/usr/lib/postgresql";
const condaPrefix = (program: string) => shippedFile(`.cache/${program}`);

function missingPrograms() {
  const versions = existsSync(postgresVersions) ? readdirSync(postgresVersions).sort().reverse() : [];
  extendPath(...versions.map((version) => join(postgresVersions, version, "bin")), "/usr/sbin", "/usr/lib/cni");
  extendPath(...programs.filter(({ conda }) => conda).map(({ name }) => join(condaPrefix(name), "bin")));
  return programs.filter(({ name }) => !findProgram(name));
}

const warn = (error: unknown) => console.error(messageOf(error));

/** Puts the programs that the tests start on the PATH, and says which suites go without. */
export async function provideTestPrograms() {
  const wanted = missingPrograms();
  const packages = wanted.flatMap(({ debian }) => debian?.split(" ") ?? []);
  if (packages.length > 0 && hasApt()) {
    console.error(`Installing ${packages.join(", ")} for the tests, as root`);
    const units = wanted.flatMap(({ unit }) => unit ?? []);
    await installWithoutServices(packages, units).catch(warn);
  }
  for (const { name, conda } of wanted) {
    if (!conda || !findProgram("micromamba")) continue;
    console.error(`Installing ${conda} from conda-forge into ${condaPrefix(name)}`);
    const channel = ["--override-channels", "--channel", "conda-forge"];
    await run("micromamba", ["create", "--yes", "--prefix", condaPrefix(name), ...channel, ...conda.split(" ")]).catch(
      warn,
    );
  }

  const missing = missingPrograms();
  if (missing.length > 0 && process.env.CI) {
    throw new Error(`CI skips no test. Put these on the PATH: ${missing.map(({ name }) => name).join(", ")}.`);
  }
  for (const { name, suites } of missing)
    console.error(`Skipping the suites for ${suites}: ${name} is not on the PATH.`);
}
