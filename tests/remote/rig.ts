import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Client } from "../../protocol/client.ts";
import { nodeTransport } from "../../protocol/transport.ts";
import { TOKENS } from "../support/cluster.ts";
import type { ChatRequest, Turn } from "../support/model.ts";
import { answer, bash } from "../support/scenario.ts";

/** A model that runs each prompt as one command, and answers one that starts with `say`. */
export function obey({ messages }: ChatRequest): Turn {
  const last = messages.findLast(({ content }) => !String(content).startsWith("<runtime-notice>"))!;
  return last.role !== "user" || String(last.content).startsWith("say") ? answer() : bash(String(last.content));
}

export const read = (root: string, path: string) => readFileSync(join(root, path), "utf8");

export const clientOf = (url: string, token = TOKENS.AGENT_ADMIN_TOKEN) =>
  new Client({ transport: nodeTransport({ url }), token: () => token, patienceMs: 10_000 });

/** The first event after `after` that matches. */
export async function eventIn(client: Client, session: string, matches: (event: any) => boolean, after = 0) {
  for await (const event of client.follow("GET /v1/sessions/{session}/stream", { session, query: { after } })) {
    if (matches(event)) return event as any;
  }
}

export const logOf = async (client: Client, session: string): Promise<any[]> =>
  (await client.call("GET /v1/sessions/{session}/events", { session })).events;

export const lines = (changed: Record<number, string> = {}) =>
  Array.from({ length: 20 }, (_, index) => `${changed[index + 1] ?? `line ${index + 1}`}\n`).join("");
