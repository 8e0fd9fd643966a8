import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough, Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { finished } from "node:stream/promises";
import { afterAll, beforeAll, vi } from "vitest";
import { z } from "zod";
import { locateTree } from "../../cli/tree/locate.ts";
import { sendTree } from "../../cli/tree/send.ts";
import type { Artifact } from "../../protocol/artifacts.ts";
import type { RunnerEvent } from "../../protocol/events.ts";
import { foldWorkspace } from "../../protocol/workspace-state.ts";
import type { Sandbox } from "../../runner/sandbox/sandbox.ts";
import { workspaceOperations } from "../../runner/toolbox/workspace/operations.ts";
import { openWorkspace, type WorkspaceOptions } from "../../runner/workspace/job-workspace.ts";
import { claim, logOf, prompt, finished as runFinished, submit } from "../control-plane/driver.ts";
import { startTestPlane, type TestPlane } from "../support/control-plane.ts";
import { write } from "./files.ts";

let plane: TestPlane;
let scratch: string;

/** Gives a test file a real control plane and a folder for all that it makes. */
export function useRig() {
  beforeAll(async () => {
    scratch = realpathSync(mkdtempSync(join(tmpdir(), "drydock-workspace-")));
    plane = await startTestPlane();
  });
  afterAll(async () => {
    await plane.stop();
    rmSync(scratch, { recursive: true, force: true });
  });
}

export function folder(files: Record<string, string | Buffer> = {}) {
  const path = mkdtempSync(join(scratch, "f-"));
  write(path, files);
  return path;
}

/** The toolbox's operations on temporary folders, in this process, with the host's git. */
export function localVolume() {
  const root = folder();
  const places = { workspace: join(root, "workspace"), home: join(root, "home"), state: join(root, "state") };
  for (const place of Object.values(places)) mkdirSync(place);
  const log = join(root, "git-runs");
  const programs = { git: join(folder(), "git"), rg: "rg" };
  writeFileSync(programs.git, `#!/bin/sh\necho "$1" >> '${log}'\nexec git "$@"\n`, { mode: 0o755 });
  writeFileSync(log, "");
  let operations: any = workspaceOperations;
  const calls: string[] = [];
  const sandbox: Sandbox = {
    async call(name, input, result, { upload, download, signal } = {}) {
      calls.push(name);
      const value = await operations[name](JSON.parse(JSON.stringify({ input })).input, {
        ...places,
        programs,
        upload: upload ?? Readable.from([]),
        download: download ?? new PassThrough().resume(),
        signal: signal ?? new AbortController().signal,
      });
      if (download) await finished(download.end());
      return result.parse(value);
    },
    async release() {},
  };
  return {
    ...places,
    sandbox,
    /** The operations called, and the git commands run, since the last look. */
    takeCalls: () => calls.splice(0),
    takeGitRuns() {
      const runs = readFileSync(log, "utf8").split("\n").slice(0, -1);
      writeFileSync(log, "");
      return runs;
    },
    /** A toolbox that remembers nothing. */
    async replaceToolbox() {
      vi.resetModules();
      operations = (await import("../../runner/toolbox/workspace/operations.ts")).workspaceOperations;
    },
    /** What the pool asks of a toolbox that waits for the volume's next session. */
    survey: () => sandbox.call("surveyWorkspace", undefined, z.void()),
  };
}

/** A session on a user's directory, or on nothing, whose runs the test drives by hand. */
export async function startSession(directory: string | null, include: string[] = []) {
  const tree = directory === null ? null : await locateTree(directory);
  const session = await submit(plane, { sends_snapshot: tree !== null }, tree ? { workspace: tree.source } : {});
  const home = folder();
  const send = async () => tree && sendTree({ client: plane.admin, sessionId: session, tree, home, include });
  await send();
  let lease = await claim(plane);
  const events: RunnerEvent[] = [];
  let logged = 0;
  const flush = async (...more: RunnerEvent[]) => {
    const batch = [...events.slice(logged), ...more];
    logged = events.length;
    if (batch.length > 0) await lease.append(...batch);
  };
  return {
    events,
    /** Restores what the log says. */
    async open({ sandbox }: { sandbox: Sandbox }, options: Partial<WorkspaceOptions> = {}) {
      await flush();
      const { client, job } = lease;
      return openWorkspace({
        sandbox,
        client,
        sessionId: session,
        epoch: job.epoch,
        state: foldWorkspace(await logOf(plane, session)),
        signal: new AbortController().signal,
        emit: (event) => events.push(event),
        saveArtifact: (name, kind, body) =>
          client.call("PUT /v1/jobs/{session}/artifacts/{name}", { session, name, query: { kind }, body }),
        ...options,
      });
    },
    /** Ends the run and starts the next, with a new snapshot of the directory if asked. */
    async followUp({ snapshot = false } = {}) {
      const saw_seq = (await logOf(plane, session)).length;
      const usage = { input_tokens: 0, output_tokens: 0, cached_tokens: 0, reasoning_tokens: 0 };
      await flush(
        { type: "assistant_message", saw_seq, text: "", reasoning: "", tool_calls: [], usage },
        runFinished(),
      );
      await prompt(plane, session, { sends_snapshot: snapshot });
      if (snapshot) await send();
      lease = await claim(plane);
    },
    /** Downloads an artifact to a file. */
    async fetch({ name }: Artifact) {
      const bytes = await plane.admin.download("GET /v1/sessions/{session}/artifacts/{name}", { session, name });
      return join(folder({ [name]: await buffer(bytes) }), name);
    },
    /** The files that the log's checkpoints give on a volume that has never been used. */
    async replay() {
      const volume = localVolume();
      await this.open(volume);
      return volume.workspace;
    },
  };
}

/** A run under way on a new volume. */
export async function startRun(directory: string | null, include: string[] = []) {
  const session = await startSession(directory, include);
  const volume = localVolume();
  const workspace = await session.open(volume);
  /** Captures, and gives the number of files in the checkpoint. */
  async function step() {
    await workspace.capture("call");
    await workspace.stored();
    return (session.events.at(-1) as any).files as number;
  }
  return { session, volume, workspace, root: volume.workspace, step };
}
