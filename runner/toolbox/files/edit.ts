import type { OperationContext } from "../operation.ts";
import { commit } from "./commit.ts";
import { Confinement, type Scope } from "./confinement.ts";
import { loadFile, requireExisting, requireText } from "./inspect.ts";
import { type Edit, replaceText } from "./text/replace.ts";

export async function editFile(input: Scope & Edit, context: OperationContext) {
  const confinement = new Confinement(input, context);
  const real = confinement.toChange(input.path);
  const stats = requireExisting(input.path, real, confinement);
  const file = loadFile(input.path, real, stats);
  requireText(input.path, file);
  const { bytes, report } = replaceText(file, input);
  commit(new Map([[real, { bytes, mode: stats.mode }]]));
  return { output: report };
}
