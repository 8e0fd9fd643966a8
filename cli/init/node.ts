import { z } from "zod";
import type { Folder } from "./folder.ts";
import { type Detector, toolVersion } from "./toolchain.ts";

const SHIPPED_MAJOR = 24;

const Node = z.object({ node: z.string() }).optional().catch(undefined);
const Manifest = z.object({
  scripts: z.object({ test: z.string() }).optional().catch(undefined),
  packageManager: z.string().optional().catch(undefined),
  engines: Node,
  volta: Node,
});
type Manifest = z.infer<typeof Manifest>;

/** The major version that the project names. A range that the shipped one meets, or that has no end, names none. */
function wantedMajor(folder: Folder, { volta, engines }: Manifest): string | undefined {
  const version = /^[ \t]*v?(\d{1,3})\b/m;
  const range = engines?.node ?? "";
  const majors = [...range.matchAll(/(?<![\d.<]|<[= ]|<= )\d{1,3}/g)].map(([major]) => Number(major));
  const open = />/.test(range) && !/</.test(range);
  const limit = Number(/<(?!=) ?(\d{1,3})/.exec(range)?.[1] ?? 0);
  const fits =
    majors.includes(SHIPPED_MAJOR) || ((open || limit > SHIPPED_MAJOR) && Math.min(...majors) <= SHIPPED_MAJOR);
  return (
    folder.match(".nvmrc", version) ??
    folder.match(".node-version", version) ??
    toolVersion(folder, "nodejs", "\\d{1,3}") ??
    version.exec(volta?.node ?? "")?.[1] ??
    (fits || majors.length === 0 ? undefined : `${majors.reduce((a, b) => Math.max(a, b))}`)
  );
}

/** A sandbox cannot install into its image, so npx fetches any other manager into the home folder. */
function managerOf(folder: Folder, { packageManager = "" }: Manifest) {
  const [, named, version] = /^(npm|pnpm|yarn)@(\d[\d.]{0,20})/.exec(packageManager) ?? [];
  const name = named ?? (folder.find("pnpm-lock.yaml") ? "pnpm" : folder.find("yarn.lock") ? "yarn" : "npm");
  if (name === "npm") {
    const locked = folder.find("package-lock.json", "npm-shrinkwrap.json");
    return { name, program: "npm", install: locked ? "ci" : "install --no-package-lock" };
  }
  const frozen = folder.find(name === "pnpm" ? "pnpm-lock.yaml" : "yarn.lock") !== undefined;
  const isBerry = name === "yarn" && (version ? !version.startsWith("1.") : folder.find(".yarnrc.yml"));
  if (isBerry) return { name, program: "npx --yes corepack yarn", install: frozen ? "install --immutable" : "install" };
  const program = `npx --yes ${name}@${version ?? (name === "yarn" ? 1 : 10)}`;
  return { name, program, install: frozen ? "install --frozen-lockfile" : "install" };
}

export const node: Detector = (folder) => {
  const manifest = folder.read("package.json", (text) => Manifest.parse(JSON.parse(text)));
  if (!manifest) return undefined;
  const { name, program, install } = managerOf(folder, manifest);
  const major = wantedMajor(folder, manifest);
  const hasTests = manifest.scripts && !manifest.scripts.test.includes("no test specified");
  return {
    name: `Node with ${name}`,
    shipped: "drydock/sandbox",
    image: major && Number(major) !== SHIPPED_MAJOR ? `node:${major}` : undefined,
    setup: `${program} ${install}`,
    check: hasTests ? `${program} test` : undefined,
  };
};
