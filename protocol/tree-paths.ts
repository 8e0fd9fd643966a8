/*
 * A path within a tree is a string with one character for each byte and "/" between parts, as file names need not be
 * UTF-8. A root is an ordinary string.
 */
export const toTreePath = (text: string) => Buffer.from(text).toString("latin1");
export const toText = (path: string) => Buffer.from(path, "latin1").toString();

export const parentOf = (path: string) => path.slice(0, Math.max(path.lastIndexOf("/"), 0));
export const nameOf = (path: string) => path.slice(path.lastIndexOf("/") + 1);

export const isWithin = (path: string, folder: string) => path === folder || path.startsWith(`${folder}/`);
