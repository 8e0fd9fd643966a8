import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect } from "vitest";
import { download } from "../../cli/download.ts";
import type { Client } from "../../protocol/client.ts";
import { readLog } from "../../protocol/history.ts";
import { foldWorkspace } from "../../protocol/workspace-state.ts";
import { openWorkspace } from "../../runner/workspace/job-workspace.ts";
import { git } from "../support/agent.ts";
import { ofType } from "../support/scenario.ts";
import { folder, localVolume } from "../workspace/rig.ts";
import { FILES, FIRST_LINE, PROJECT } from "./counting.ts";

export async function wholeLog(client: Client, session: string): Promise<any[]> {
  const { last_seq } = await client.call("GET /v1/sessions/{session}", { session });
  const log = [];
  for await (const event of readLog(client, session, { through: last_seq })) log.push(event);
  return log;
}

/** Events that bear the mark of another runner than the one whose turn it was. The fence has no part in this. */
export function staleWrites(log: any[]): string[] {
  const found = [];
  let turn = { runner: "nobody", epoch: 0, calls: new Set<string>() };
  for (const event of log) {
    const { type, seq, call_id } = event;
    const flag = (mark: string) =>
      found.push(`Stale write: ${type} ${seq} ${mark}, in epoch ${turn.epoch} of ${turn.runner}`);
    if (type === "run_started") turn = { ...event, calls: new Set() };
    if (type === "assistant_message") {
      if (event.text !== turn.runner) flag(`is a reply to ${event.text}`);
      for (const { id } of event.tool_calls) turn.calls.add(id);
    }
    const ran = type === "checkpoint" ? call_id !== null : type === "tool_result" && event.outcome !== "interrupted";
    if (ran && !turn.calls.has(call_id)) flag("follows a call of an earlier epoch");
    for (const { name } of [event.artifact ?? [], event.artifacts ?? []].flat()) {
      if (Number(/-(\d+)/.exec(name)?.[1]) !== turn.epoch) flag(`names ${name}`);
    }
    if (type === "run_finished") turn = { runner: "nobody", epoch: 0, calls: new Set() };
  }
  return found;
}

/** A call that succeeded and was not rolled back is there once, in order. One that failed may be. No other is. */
function expectedFile(log: any[], file: string): RegExp {
  const outcomes = new Map(ofType(log, "tool_result").map(({ call_id, outcome }) => [call_id, outcome]));
  const rolledBack = new Set(ofType(log, "rolled_back").flatMap(({ call_ids }) => call_ids));
  let pattern = file in PROJECT ? FIRST_LINE : "";
  for (const call of ofType(log, "assistant_message").flatMap(({ tool_calls }) => tool_calls)) {
    const [, line, target] = /^echo (\S+) >> ([\w./]+)/.exec(JSON.parse(call.arguments).command)!;
    if (target === file && !rolledBack.has(call.id))
      pattern += outcomes.get(call.id) === "ok" ? `${line}\n` : `(${line}\n)?`;
  }
  return new RegExp(`^${pattern}$`);
}

const filesIn = (root: string) =>
  FILES.map((file) => (existsSync(join(root, file)) ? readFileSync(join(root, file), "utf8") : ""));

async function patched(client: Client, session: string, log: any[]) {
  const patch = log.at(-1).artifacts.find(({ kind }: any) => kind === "patch");
  const root = folder({ ...PROJECT, patch: await buffer(download(client, session, patch)) });
  if (patch.size) git(root, "apply", "patch");
  return filesIn(root);
}

async function restored(client: Client, sessionId: string, log: any[]) {
  const { sandbox, workspace } = localVolume();
  const unused = () => expect.unreachable("A restore writes nothing.");
  const { signal } = new AbortController();
  const state = foldWorkspace(log);
  await openWorkspace({ sandbox, client, sessionId, epoch: 0, state, signal, emit: unused, saveArtifact: unused });
  return filesIn(workspace);
}

/** Checks a counting session that has ended, and what each of its clients saw, from its prompt on. Returns its log. */
export async function checkSession(client: Client, session: string, ...views: any[][]) {
  const log = await wholeLog(client, session);
  const story = `session ${session}:\n${log.map((event) => JSON.stringify(event).slice(0, 220)).join("\n")}\n`;
  expect(staleWrites(log), story).toEqual([]);
  expect(log.at(-1), story).toMatchObject({ type: "run_finished", status: "finished" });
  expect(
    log.map(({ seq }) => seq),
    story,
  ).toEqual(log.map((_, index) => index + 1));
  for (const view of views)
    expect(
      view.filter(({ seq }) => seq > 1),
      story,
    ).toEqual(log.slice(1));

  const calls = ofType(log, "assistant_message").flatMap(({ tool_calls }) => tool_calls.map(({ id }: any) => id));
  expect(
    ofType(log, "tool_result").map(({ call_id }) => call_id),
    story,
  ).toEqual(calls);
  const files = await patched(client, session, log);
  expect(files, story).toEqual(FILES.map((file) => expect.stringMatching(expectedFile(log, file))));
  expect(await restored(client, session, log), story).toEqual(files);
  return log;
}
