import { statSync } from "node:fs";
import { dirname, extname, join, relative } from "node:path";
import type { LanguageServer } from "../../../../protocol/project.ts";
import { singleQuoted } from "../../../../protocol/shell-words.ts";
import { isWithin, toTreePath } from "../../../../protocol/tree-paths.ts";
import { readJson } from "../../workspace/disk.ts";

const SCRIPTS = ["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"];

const known: { extensions: string[]; commands: string[] }[] = [
  { extensions: SCRIPTS, commands: ["typescript-language-server --stdio"] },
  { extensions: ["py", "pyi"], commands: ["pyright-langserver --stdio", "basedpyright-langserver --stdio", "pylsp"] },
  { extensions: ["go"], commands: ["gopls"] },
  { extensions: ["rs"], commands: ["rust-analyzer"] },
  { extensions: ["java"], commands: ["jdtls"] },
];

export const serves = ({ extensions }: Pick<LanguageServer, "extensions">, path: string) =>
  extensions.includes(extname(path).slice(1));

function isProgram(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

const quoted = (word: string) => (/^[\w./@-]+$/.test(word) ? word : singleQuoted(word));

/** From the file's own folder up to the root. */
const foldersAbove = (path: string, root: string): string[] =>
  path !== root && isWithin(path, root) ? [dirname(path), ...foldersAbove(dirname(path), root)] : [];

/** From version 7, TypeScript is its own language server, and no longer works with the usual one. */
function hasOwnServer(folder: string): boolean {
  const manifest = readJson<{ version?: unknown }>(toTreePath(join(folder, "node_modules/typescript/package.json")));
  return Number.parseInt(String(manifest?.version), 10) >= 7;
}

/** The project's own server for a file, else the image's. Its command is run from the root. */
export function findServer(file: string, root: string, searchPath: string): LanguageServer | undefined {
  const { extensions = [], commands = [] } = known.find((each) => serves(each, file)) ?? {};
  const folders = foldersAbove(file, root);
  const inProject = (program: string) => `./${quoted(relative(root, program))}`;
  const own = extensions === SCRIPTS ? folders.find(hasOwnServer) : undefined;
  if (own) return { command: `${inProject(join(own, "node_modules/.bin/tsc"))} --lsp --stdio`, extensions };
  for (const command of commands) {
    const [name = "", ...rest] = command.split(" ");
    const places = folders.flatMap((folder) =>
      ["node_modules/.bin", ".venv/bin"].map((bin) => join(folder, bin, name)),
    );
    const program = places.find(isProgram);
    if (program) return { command: [inProject(program), ...rest].join(" "), extensions };
    if (searchPath.split(":").some((folder) => isProgram(join(folder, name)))) return { command, extensions };
  }
  return undefined;
}

export function describeAbsence(file: string): string {
  const names = known.find((each) => serves(each, file))?.commands.map((command) => command.split(" ")[0]);
  const install = names
    ? `Install ${names.join(" or ")} in the project or the image`
    : "Name one in `language_servers`";
  return `No language server was found for this file. ${install}, or run the project's own checks.`;
}
