import { posix } from "node:path";
import { type ParseError, parse, printParseErrorCode } from "jsonc-parser";
import { z } from "zod";
import { DrydockError } from "../../protocol/errors.ts";
import { quoteWord } from "../../protocol/shell-words.ts";
import { sandboxPaths } from "../toolbox/operation.ts";
import { insideProject, type Recipe } from "./recipe.ts";

const Words = z.union([z.string(), z.array(z.string())]);
const Command = z.union([Words, z.record(z.string(), Words)]).optional();

const BuildKeys = z.object({
  dockerfile: z.string().optional(),
  context: z.string().optional(),
  args: z.record(z.string(), z.string()).optional(),
  target: z.string().optional(),
});

/** Every key that has an effect. */
const Devcontainer = z.object({
  image: z.string().optional(),
  build: BuildKeys.loose().optional(),
  dockerFile: z.string().optional(),
  context: z.string().optional(),
  containerEnv: z.record(z.string().regex(/^\w+$/), z.string()).optional(),
  onCreateCommand: Command,
  updateContentCommand: Command,
  postCreateCommand: Command,
});

/** Nobody expects these to do anything outside an editor. */
const FOR_EDITORS =
  /^(\$schema|name|customizations|settings|extensions|forwardPorts|portsAttributes|otherPortsAttributes)$/;
const VARIABLE = /\$\{(\w+)(?::(\w+)(?::([^{}]*))?)?\}/g;

/** The host's variables are never read: each is its default, or empty. Other references stay for the shell. */
const substitute = (text: string) =>
  text.replace(VARIABLE, (whole, kind: string, name = "", fallback = "") => {
    if (/^(local|container)WorkspaceFolder$/.test(kind)) return sandboxPaths.workspace;
    if (/^(local|container)WorkspaceFolderBasename$/.test(kind)) return posix.basename(sandboxPaths.workspace);
    if (kind === "containerEnv") return fallback ? `\${${name}:-${fallback}}` : `\${${name}}`;
    return kind === "localEnv" || kind === "env" ? fallback : whole;
  });

const mapValues = (values: Record<string, string> = {}, change: (value: string) => string) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, change(value)]));

/** Each in a shell of its own, as a dev container runs them, until one fails. */
function setupOf(commands: z.infer<typeof Command>[]): string | undefined {
  const lines = commands
    .flatMap((command = "") =>
      typeof command === "string" || Array.isArray(command) ? [command] : Object.values(command),
    )
    .map((words) => (Array.isArray(words) ? words.map(substitute).map(quoteWord).join(" ") : substitute(words)))
    .filter((line) => line.trim());
  return lines.length > 1 ? lines.map((line) => `(${/[#\n]/.test(line) ? `${line}\n` : line})`).join(" && ") : lines[0];
}

function parseJsonc(text: string, path: string): unknown {
  const errors: ParseError[] = [];
  const written: unknown = parse(text, errors, { allowTrailingComma: true });
  const [error] = errors;
  if (!error) return written;
  const line = text.slice(0, error.offset).split("\n").length;
  throw new DrydockError(
    "invalid",
    `${path}:${line} is not valid JSON (${printParseErrorCode(error.error)}). Correct it.`,
  );
}

export function readDevcontainer(text: string, path: string): Recipe {
  const checked = Devcontainer.loose().safeParse(parseJsonc(text, path));
  if (!checked.success) {
    throw new DrydockError(
      "invalid",
      `${path} has settings that cannot be used. Correct them.\n${z.prettifyError(checked.error)}`,
    );
  }
  const { image, build = {}, dockerFile, context = ".", containerEnv, ...more } = checked.data;
  const dockerfile = build.dockerfile ?? dockerFile;
  const near = (relative: string) => insideProject(posix.dirname(path), relative);
  const source = dockerfile
    ? {
        dockerfile: near(dockerfile),
        context: near(build.context ?? context),
        args: mapValues(build.args, substitute),
        target: build.target,
      }
    : image && { image: substitute(image) };
  if (!source) {
    throw new DrydockError(
      "invalid",
      `${path} has neither image nor build.dockerfile, and Compose files are not read. Name its Dockerfile in \`build\`, and its databases in \`services\`.`,
    );
  }
  const beyond = (written: object, known: object) => Object.keys(written).filter((key) => !Object.hasOwn(known, key));
  return {
    source,
    env: mapValues(containerEnv, (value) => `"${substitute(value.replace(/["\\]|\$(?!\{\w+[:}])/g, "\\$&"))}"`),
    setup: setupOf([more.onCreateCommand, more.updateContentCommand, more.postCreateCommand]),
    ignored: [
      ...beyond(more, Devcontainer.shape).filter((key) => !FOR_EDITORS.test(key)),
      ...beyond(build, BuildKeys.shape).map((key) => `build.${key}`),
    ],
  };
}
