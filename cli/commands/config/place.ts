import { locateTree } from "../../tree/locate.ts";

/** A folder that was named must be a project. The current one need not. */
export const rootAround = async (cwd: string | undefined) =>
  (await (cwd ? locateTree(cwd) : locateTree(".").catch(() => undefined)))?.root;
