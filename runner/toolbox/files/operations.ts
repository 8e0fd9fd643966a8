import { editFile } from "./edit.ts";
import { patchFiles } from "./patch.ts";
import { readPath } from "./read.ts";
import { globFiles, grepFiles } from "./search.ts";
import { writeFile } from "./write.ts";

export const fileOperations = { readPath, writeFile, editFile, patchFiles, globFiles, grepFiles };
