import { createWriteStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { connect, type RemoteOption } from "../connect.ts";
import { download } from "../download.ts";
import { UsageError } from "../exit.ts";
import { findSession } from "../find-session.ts";
import { printBytes, printJson, printTable } from "../output/print.ts";

type Options = RemoteOption & { output?: string; json?: boolean };

export default async function artifacts(
  prefix: string | undefined,
  name: string | undefined,
  options: Options,
): Promise<void> {
  if (options.output && !name)
    throw new UsageError("--output needs an artifact: agent artifacts SESSION NAME --output FILE");
  const client = await connect(options);
  const { id: session } = await findSession(client, prefix);
  const { artifacts } = await client.call("GET /v1/sessions/{session}/artifacts", { session });
  if (!name) {
    if (options.json) artifacts.forEach(printJson);
    else
      printTable([["NAME", "KIND", "BYTES"], ...artifacts.map(({ name, kind, size }) => [name, kind, String(size)])]);
    return;
  }
  const artifact = artifacts.find((candidate) => candidate.name === name);
  if (!artifact)
    throw new Error(`Session ${session} has no artifact named ${name}. List them with: agent artifacts ${session}`);
  const bytes = download(client, session, artifact);
  await (options.output ? pipeline(bytes, createWriteStream(options.output)) : printBytes(bytes));
}
