import { join } from "node:path";
import type { Blobs } from "./artifacts/blobs.ts";
import { openFolder } from "./artifacts/folder.ts";
import type { S3Location } from "./artifacts/s3.ts";

/** Where an installation keeps its data. */
export interface Storage {
  /** A private folder for the SQLite file, the artifacts and the keys. */
  home: string;
  databaseUrl?: string;
  s3?: S3Location;
}

export const openBlobs = async ({ home, s3 }: Storage): Promise<Blobs> =>
  s3 ? (await import("./artifacts/s3.ts")).openS3(s3) : openFolder(join(home, "artifacts"));
