import { parse } from "smol-toml";
import { z } from "zod";
import type { Folder } from "./folder.ts";
import { type Detector, toolVersion } from "./toolchain.ts";

const SHIPPED_MINOR = 11;
/** Outside the workspace, so that it is in no patch whatever git ignores. */
const VENV = "~/.venv";

const Table = z.record(z.string(), z.unknown()).optional();
const Pyproject = z.object({
  project: z.object({ "requires-python": z.string().optional(), "optional-dependencies": Table }).optional(),
  "build-system": Table,
  "dependency-groups": Table,
  tool: z.object({ uv: Table, poetry: z.object({ dependencies: Table }).optional() }).optional(),
});
type Pyproject = z.infer<typeof Pyproject>;

/** The narrowest first, since `dev` tends to bring linters and documentation tools too. */
const FOR_TESTS = ["test", "tests", "testing", "dev"];

function wantedMinor(folder: Folder, { project, tool }: Pyproject): number {
  const named =
    folder.match(".python-version", /^[ \t]*(3\.\d{1,2})/m) ?? toolVersion(folder, "python", "3\\.\\d{1,2}");
  if (named) return Number(named.slice(2));
  const range = project?.["requires-python"] ?? String(tool?.poetry?.dependencies?.python ?? "");
  const least = Number(/(?:^|>=|~=|==|\^) ?3\.(\d{1,2})/.exec(range)?.[1] ?? 0);
  const below = Number(/< ?3\.(\d{1,2})/.exec(range)?.[1] ?? Infinity);
  return Math.min(Math.max(least, SHIPPED_MINOR), below - 1);
}

function pipCommands(folder: Folder, pyproject: Pyproject, packages: string[]): string[] {
  const named = FOR_TESTS.flatMap((name) => [
    `requirements-${name}.txt`,
    `requirements_${name}.txt`,
    `${name}-requirements.txt`,
    `requirements/${name}.txt`,
  ]);
  const lists = [folder.find("requirements.txt", "requirements/base.txt"), folder.find(...named)].flatMap((file) =>
    file ? `-r ${file}` : [],
  );
  const extra = FOR_TESTS.find((name) => pyproject.project?.["optional-dependencies"]?.[name]);
  const group = FOR_TESTS.find((name) => pyproject["dependency-groups"]?.[name]);
  const isPackage = pyproject.project ?? pyproject["build-system"] ?? folder.find("setup.py");
  const own = isPackage ? [extra ? `-e '.[${extra}]'` : "-e ."] : [];
  const install = `install ${[...lists, ...own, ...(group ? [`--group ${group}`] : []), ...packages].join(" ")}`;
  // Debian's pip is older than dependency groups.
  return group ? ["install --upgrade pip", install] : [install];
}

export const python: Detector = (folder) => {
  if (!folder.find("pyproject.toml", "setup.py", "requirements.txt", "requirements/base.txt")) return undefined;
  const pyproject = folder.read("pyproject.toml", (text) => Pyproject.parse(parse(text))) ?? {};
  const minor = wantedMinor(folder, pyproject);
  const isDjango = folder.find("manage.py") && !folder.find("conftest.py", "pytest.ini");
  const tests = isDjango ? "manage.py test" : "-m pytest";
  const venv = folder.path === "." ? VENV : `${VENV}-${folder.path.replaceAll("/", "-")}`;
  const withPip = (commands: string[]) =>
    [`python3 -m venv ${venv}`, ...commands.map((each) => `${venv}/bin/pip ${each}`)].join(" && ");
  const common = {
    shipped: "drydock/sandbox",
    image: minor === SHIPPED_MINOR ? undefined : `python:3.${minor}`,
  } as const;

  const { uv, poetry } = pyproject.tool ?? {};
  const manager = folder.find("uv.lock") ? "uv" : folder.find("poetry.lock") || poetry ? "poetry" : uv && "uv";
  if (!manager) {
    const setup = withPip(pipCommands(folder, pyproject, isDjango ? [] : ["pytest"]));
    return {
      ...common,
      name: "Python with pip",
      setup,
      check: `${venv}/bin/python ${tests}`,
      plainCheck: `python3 ${tests}`,
    };
  }
  const install = manager === "poetry" ? "install --no-interaction" : folder.find("uv.lock") ? "sync --frozen" : "sync";
  return {
    ...common,
    name: `Python with ${manager}`,
    setup: `${withPip([`install ${manager}`])} && ${venv}/bin/${manager} ${install}`,
    check: `${venv}/bin/${manager} run python ${tests}`,
    plainCheck: `${manager} run python ${tests}`,
  };
};
