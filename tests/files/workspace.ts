import {
  lstatSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { onTestFinished } from "vitest";
import { fileOperations } from "../../runner/toolbox/files/operations.ts";
import { fileTools } from "../../runner/tools/files/index.ts";

export type Tree = Record<string, string | Buffer>;

export const toolNamed = (name: string) => fileTools.find((tool) => tool.name === name)!;

export async function runTool(name: string, args: object, context: object) {
  const tool = toolNamed(name);
  const defaults = { deniedPaths: [], signal: new AbortController().signal };
  return tool.run(tool.parameters.parse(args), { ...defaults, ...context } as any);
}

/** The tools over their operations, on real folders. Not under /tmp, where every path would be allowed. */
export function workspace(files: Tree = {}) {
  const base = realpathSync(mkdtempSync("/var/tmp/drydock-files-"));
  onTestFinished(() => rmSync(base, { recursive: true, force: true }));
  const [root, home, state, outside] = ["workspace", "home", "state", "outside"].map((name) => {
    mkdirSync(join(base, name));
    return join(base, name);
  }) as [string, string, string, string];
  const sandbox = {
    async call(name, input, schema, { signal }) {
      const context = { workspace: root, home, state, signal, programs: { rg: "rg" } };
      return schema.parse(await fileOperations[name](JSON.parse(JSON.stringify(input)), context));
    },
  };
  const at = (path: string) => join(root, path);
  const call = (name: string, args: object, context = {}) => runTool(name, args, { sandbox, cwd: root, ...context });
  const put = (tree: Tree) => {
    for (const [path, content] of Object.entries(tree)) {
      mkdirSync(dirname(at(path)), { recursive: true });
      writeFileSync(at(path), content);
    }
  };
  put(files);
  const paths = () =>
    (readdirSync(root, { recursive: true }) as string[]).filter((path) => lstatSync(at(path)).isFile()).sort();
  return {
    root,
    home,
    state,
    outside,
    at,
    call,
    put,
    paths,
    run: async (name: string, args: object, context = {}) => (await call(name, args, context)).output,
    link: (path: string, target: string) => symlinkSync(target, at(path)),
    text: (path: string) => readFileSync(at(path), "utf8"),
    bytes: (path: string) => readFileSync(at(path)),
    mode: (path: string) => lstatSync(at(path)).mode & 0o777,
    tree: () => Object.fromEntries(paths().map((path) => [path, readFileSync(at(path), "utf8")])),
  };
}

export const codex = (...lines: string[]) => ["*** Begin Patch", ...lines, "*** End Patch"].join("\n");
