import { join } from "node:path";

export interface Pointer {
  /** The content's SHA-256. */
  oid: string;
  size: number;
}

const VERSION = "version https://git-lfs.github.com/spec/v1";

export const formatPointer = ({ oid, size }: Pointer) => `${VERSION}\noid sha256:${oid}\nsize ${size}\n`;

export const couldBePointer = (bytes: number) => bytes > 120 && bytes < 150;

export function parsePointer(text: string): Pointer | undefined {
  const [, version, oid, size] = /^(.*)\r?\noid sha256:([0-9a-f]{64})\r?\nsize (\d{1,15})\s*$/.exec(text) ?? [];
  return version === VERSION && oid ? { oid, size: Number(size) } : undefined;
}

/** Where git-lfs keeps the content, within a repository. */
export const fileOf = ({ oid }: Pointer) => join("lfs", "objects", oid.slice(0, 2), oid.slice(2, 4), oid);
