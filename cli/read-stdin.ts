import { bytesUpTo } from "../protocol/bytes-up-to.ts";
import { UsageError } from "./exit.ts";

export async function readStdin(mostBytes: number, tooLong: string): Promise<string> {
  return new TextDecoder().decode(await bytesUpTo(process.stdin, mostBytes, () => new UsageError(tooLong)));
}
