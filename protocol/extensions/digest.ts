import type { Code } from "../extensions.ts";
import { isObject } from "../is-object.ts";
import { sha256Of } from "../sha256.ts";

const inOrder = (_key: string, value: unknown) =>
  isObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;

/** What trust is given to. A schema may reorder keys on the way to the runner, which works it out again. */
export const digestOfCode = (code: Code[]) => sha256Of(JSON.stringify(code, inOrder));
