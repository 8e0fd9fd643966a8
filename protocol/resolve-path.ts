/** The names along absolute `folder` and then `path`. Node's own resolve takes time by the square of a run of `..`. */
export function resolvedNames(folder: string, path: string): string[] {
  const names: string[] = [];
  for (const name of (path.startsWith("/") ? path : `${folder}/${path}`).split("/")) {
    if (name === "..") names.pop();
    else if (name !== "" && name !== ".") names.push(name);
  }
  return names;
}

/** As `posix.resolve`, for a path of any length from a model or a repository. */
export const resolvePath = (folder: string, path: string) => `/${resolvedNames(folder, path).join("/")}`;

/** As `posix.join`, for the same. */
export function joinPath(...parts: string[]): string {
  const whole = parts.filter(Boolean).join("/");
  const isAbsolute = whole.startsWith("/");
  const names: string[] = [];
  for (const name of whole.split("/")) {
    if (name === "" || name === ".") continue;
    if (name === ".." && (isAbsolute || (names.at(-1) ?? "..") !== "..")) names.pop();
    else names.push(name);
  }
  if (names.length === 0 && isAbsolute) return "/";
  return `${isAbsolute ? "/" : ""}${names.join("/") || "."}${whole.endsWith("/") ? "/" : ""}`;
}
