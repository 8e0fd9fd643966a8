import { buffer } from "node:stream/consumers";
import { messageOf } from "../../../protocol/errors.ts";
import type { LanguageServer } from "../../../protocol/project.ts";
import { sha256Of } from "../../../protocol/sha256.ts";
import { Confinement, type Scope } from "../files/confinement.ts";
import { requireExisting, requireFile } from "../files/inspect.ts";
import { describeSize } from "../files/limits.ts";
import type { OperationContext } from "../operation.ts";
import { shells } from "../shell/shells.ts";
import type { indexMethods } from "./index/methods.ts";
import { codeLimits } from "./limits.ts";
import { type Answer, SCRIPT } from "./parts.ts";
import { describeAbsence, findServer, serves } from "./servers/known.ts";
import { runningFor, runningServers, startServer } from "./servers/running.ts";
import { SideProcess } from "./side-process.ts";

type IndexMethods = Omit<typeof indexMethods, "addPart">;

type IndexQuestion = {
  [Name in keyof IndexMethods]: { method: Name } & Omit<
    Parameters<IndexMethods[Name]>[0],
    keyof Scope | "folders" | "version"
  >;
}[keyof IndexMethods];

let script: { text: string; version: string } | undefined;
let indexer: SideProcess | undefined;

const placed = ({ cwd, deniedPaths }: Scope, { workspace, home, state }: OperationContext) => ({
  cwd,
  deniedPaths,
  folders: { workspace, home, state },
});

function fileToCheck(input: Scope & { path: string }, context: OperationContext): string {
  const confinement = new Confinement(input, context);
  const file = confinement.toRead(input.path);
  const stats = requireExisting(input.path, file, confinement);
  requireFile(input.path, stats);
  if (stats.size <= codeLimits.fileBytes) return file;
  throw new Error(`${input.path} is over ${describeSize(codeLimits.fileBytes)}. Run the project's own checks.`);
}

export const codeOperations = {
  async addCodePart({ name }: { name: string }, { upload }: OperationContext): Promise<Answer> {
    const bytes = await buffer(upload);
    if (name !== SCRIPT) return (await indexer?.call("addPart", { name, bytes })) ?? {};
    script = { text: bytes.toString(), version: sha256Of(bytes) };
    return {};
  },

  async askIndex(input: Scope & IndexQuestion, context: OperationContext): Promise<Answer> {
    if (!script) return { lacks: [SCRIPT] };
    if (!indexer || indexer.ended) indexer = new SideProcess(script.text);
    return indexer.call(input.method, { ...input, ...placed(input, context), version: script.version });
  },

  /** The server that would have to be started for a file, if there is one. Nothing is run. */
  async serverToStart(input: Scope & { path: string; configured: LanguageServer[] }, context: OperationContext) {
    const file = fileToCheck(input, context);
    if (runningFor(file)) return null;
    const configured = input.configured.find((server) => serves(server, file));
    return configured ?? findServer(file, context.workspace, shells().searchPath) ?? null;
  },

  async diagnose(input: Scope & { path: string; start?: LanguageServer }, context: OperationContext): Promise<Answer> {
    const file = fileToCheck(input, context);
    if (!script) return { lacks: [SCRIPT] };
    const server =
      runningFor(file) ?? (input.start && (await startServer(input.start, context.workspace, script.text)));
    if (!server) throw new Error(describeAbsence(file));
    return server.client.call("diagnose", { ...placed(input, context), files: [file] });
  },

  async checkEdit(
    input: Scope & { moment: "beforeEdit" | "afterEdit"; paths: string[] },
    context: OperationContext,
  ): Promise<Answer> {
    const confinement = new Confinement(input, context);
    const edited = input.paths.map((path) => confinement.toRead(path));
    const reports = runningServers().map(async (server) => {
      const files = edited.filter((file) => serves(server, file));
      if (files.length === 0) return undefined;
      const checked = server.client.call(input.moment, { ...placed(input, context), files });
      return checked.then(({ output }) => output, messageOf);
    });
    return { output: (await Promise.all(reports)).filter(Boolean).join("\n") };
  },
};
