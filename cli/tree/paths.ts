import { lstatSync, type Stats } from "node:fs";
import { isAbsolute, relative, sep } from "node:path";
import { codeOf } from "../../protocol/errors.ts";
import { isWithin, parentOf, toText, toTreePath } from "../../protocol/tree-paths.ts";

export const onDisk = (root: string, path: string) => Buffer.from(`${toTreePath(root)}/${path}`, "latin1");

/** The path as text that is safe on a terminal. */
export const shown = (path: string) =>
  toText(path).replace(/[\p{Cc}\p{Cf}]/gu, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);

export const childOf = (folder: string, name: string) => (folder ? `${folder}/${name}` : name);

/** The folders that lead to `path`, starting with the root, which is "". */
export const foldersAbove = (path: string): string[] => (path ? [...foldersAbove(parentOf(path)), parentOf(path)] : []);

/** The tree path of an absolute one, or null if it is outside `root`. */
export function pathWithin(root: string, absolute: string): string | null {
  const path = relative(root, absolute).replaceAll(sep, "/");
  return isWithin(path, "..") || isAbsolute(path) ? null : toTreePath(path);
}

/** Undefined if nothing is there. */
export function statOf(path: string | Buffer): Stats | undefined {
  try {
    return lstatSync(path, { throwIfNoEntry: false });
  } catch (error) {
    if (codeOf(error) === "ENOTDIR" || codeOf(error) === "ELOOP") return undefined;
    throw error;
  }
}
