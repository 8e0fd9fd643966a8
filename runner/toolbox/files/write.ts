import { DrydockError } from "../../../protocol/errors.ts";
import type { OperationContext } from "../operation.ts";
import { commit } from "./commit.ts";
import { Confinement, type Scope } from "./confinement.ts";
import { requireFile, statOf } from "./inspect.ts";
import { describeSize } from "./limits.ts";

export async function writeFile(input: Scope & { path: string; content: string }, context: OperationContext) {
  const { path } = input;
  if (path.endsWith("/")) throw new DrydockError("invalid", `${path} names a folder. Add the file's name.`);
  const real = new Confinement(input, context).toChange(path);
  const before = statOf(real);
  if (before) requireFile(path, before);
  const bytes = Buffer.from(input.content);
  commit(new Map([[real, { bytes, mode: before?.mode }]]));
  return { output: `${before ? "Replaced" : "Created"} ${path} (${describeSize(bytes.length)}).` };
}
