import { execFileSync } from "node:child_process";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll } from "vitest";
import type { Snapshot, WorkspaceSource } from "../../protocol/workspace.ts";
import { cancel, claim, finished, type Leased, logOf, submit } from "../control-plane/driver.ts";
import { startTestPlane, type TestPlane } from "../support/control-plane.ts";
import { Project } from "./project.ts";

/** A real control plane, and a stand-in for the sandbox that unpacks what a session was given. */
export function receiver() {
  let plane: TestPlane;
  beforeAll(async () => {
    plane = await startTestPlane();
  });
  afterAll(() => plane.stop());

  return {
    plane: () => plane,
    async receive(workspace: WorkspaceSource, send: (job: Leased) => Promise<unknown>) {
      await submit(plane, {}, { workspace });
      const job = await claim(plane);
      try {
        await send(job);
        const { snapshot } = (await logOf(plane, job.session)).find(({ type }) => type === "snapshot");
        return await unpack(job, snapshot);
      } finally {
        await job.append(finished());
        await cancel(plane, job.session);
      }
    },
  };
}

async function unpack({ client, session }: Leased, snapshot: Snapshot) {
  const copy = new Project();
  copy.git("init", "-q", "--template=");
  const objectCounts = [];
  for (const pack of snapshot.packs) {
    const input = await buffer(await client.download("GET /v1/sessions/{session}/packs/{pack}", { session, pack }));
    objectCounts.push(input.readUInt32BE(8));
    // With no --fix-thin, this fails on a pack that is not self-contained.
    execFileSync("git", ["index-pack", "--stdin"], { cwd: copy.root, input });
  }
  if (snapshot.shallow.length > 0) copy.write({ ".git/shallow": `${snapshot.shallow.join("\n")}\n` });
  copy.git("rev-list", "--objects", "--quiet", snapshot.commit);
  const listed = execFileSync("git", ["ls-tree", "-rz", snapshot.commit], { cwd: copy.root, encoding: "latin1" });
  const entries = [...listed.matchAll(/(\d+) \w+ (\w+)\t([^\0]+)\0/g)];
  const files = Object.fromEntries(entries.map(([, mode, id, path]) => [path, `${mode} ${id}`]));
  const commits = Number(copy.git("rev-list", "--count", snapshot.commit)) - 1;
  return { snapshot, files, paths: Object.keys(files).sort(), commits, objectCounts };
}
