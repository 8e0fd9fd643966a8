import { connect, type RemoteOption } from "../connect.ts";
import { print, printJson } from "../output/print.ts";
import { counted } from "../output/units.ts";

export default async function gc(options: RemoteOption & { json?: boolean }): Promise<void> {
  const { failure, ...collected } = await (await connect(options)).call("POST /v1/gc", {});
  const { sessions, checkpoints, packs, blobs } = collected;
  if (options.json) printJson(collected);
  else {
    print(
      `Deleted ${counted(sessions, "expired session")}, ${counted(checkpoints, "unlogged checkpoint")}, ${counted(packs, "pack")} and ${counted(blobs, "stored file")}.`,
    );
  }
  if (failure) throw new Error(failure);
}
