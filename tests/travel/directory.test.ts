import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { afterAll, expect, test } from "vitest";
import { Delivery } from "../../cli/run/delivery.ts";
import { deliveredThrough, markDelivered } from "../../cli/run/delivery-cursor.ts";
import { locateTree } from "../../cli/tree/locate.ts";
import { sendTree } from "../../cli/tree/send.ts";
import { blobId, writeChangeset } from "../../protocol/changeset.ts";
import { MiB } from "../../protocol/limits.ts";
import { startPlane } from "../control-plane/databases.ts";
import { finished, startJob } from "../control-plane/driver.ts";
import { Machine, writeFiles } from "../support/agent.ts";
import { answer, bash, ownMachine, script } from "../support/scenario.ts";
import { filesIn, patched } from "./files.ts";

const machine = new Machine();
afterAll(() => machine.close());

/** A local session whose first prompt has run these commands. */
async function sessionAfter(start: Record<string, string | Buffer>, ...commands: string[]) {
  const cwd = machine.project(start, { commit: false });
  const { env } = await script(...commands.map((command) => bash(command)), answer(), answer());
  const agent = (...args: string[]) => machine.run(args, { cwd, env });
  const first = await agent("exec", "--auto", "--json", "One.");
  return { cwd, env, agent, first, id: first.result.session_id };
}

test("a file that becomes ignored stays in the directory, and one that is deleted too does not", async () => {
  const start = { "settings.json": "mine\n" };
  const { cwd, agent, first } = await sessionAfter(
    start,
    "mkdir local; mv settings.json local/; echo made > local/made",
    "echo local > .gitignore; rm local/made",
  );
  const after = { ".gitignore": "local\n", "local/settings.json": "mine\n" };
  expect(filesIn(cwd)).toEqual(after);
  expect(first.stderr).toContain("local/settings.json: git now ignores it");
  expect(patched(machine, start, (await agent("diff")).stdout)).toEqual({ ".gitignore": "local\n" });
  await agent("undo");
  expect(filesIn(cwd)).toEqual(start);
  await agent("undo", "--redo");
  expect(filesIn(cwd)).toEqual(after);
});

test("a large file is undone from the server's copy, and an undo that was killed is completed by the next", async () => {
  const large = Buffer.alloc(9 * MiB, "large\n");
  const { cwd, agent, id } = await sessionAfter({ large }, "echo more >> large");
  const changed = readFileSync(join(cwd, "large"));
  const delivered = deliveredThrough(machine.home, id);
  rmSync(join(machine.home, "trees"), { recursive: true });
  await agent("undo");
  expect(readFileSync(join(cwd, "large")).equals(large)).toBe(true);

  // What a kill leaves, just after the undo was logged.
  writeFiles(cwd, { large: changed });
  markDelivered(machine.home, id, delivered);
  expect(await agent("undo")).toMatchObject({ code: 0, stderr: expect.stringContaining("at step 0") });
  expect(readFileSync(join(cwd, "large")).equals(large)).toBe(true);
});

test("contents that were never stored cost an undo that file alone, and delivery goes on", async () => {
  const plane = await startPlane();
  const cwd = machine.project({ a: "old\n", b: "old\n" });
  const tree = await locateTree(cwd);
  const { session, client, append } = await startJob(plane, {}, { workspace: tree.source });
  const parts = { client: plane.admin, home: machine.home, tree, session };
  await sendTree({ ...parts, sessionId: session, include: [] });
  const version = (text: string) => ({ mode: "100644", id: blobId(Buffer.from(text)) }) as const;
  const edit = { after: version("new\n"), size: 4, content: [Buffer.from("new\n")] };
  const changeset = writeChangeset([
    { path: Buffer.from("a"), before: version("never stored\n"), ...edit },
    { path: Buffer.from("b"), before: version("old\n"), ...edit },
  ]);
  const upload = {
    session,
    name: "checkpoint-1",
    query: { kind: "checkpoint" },
    body: await buffer(changeset),
  } as const;
  const artifact = await client.call("PUT /v1/jobs/{session}/artifacts/{name}", upload);
  const { last_seq } = await append({ type: "checkpoint", call_id: null, artifact, files: 2 }, finished());
  async function rewind(body: { last_seq: number; redo?: boolean }) {
    const { seq } = await plane.admin.call("POST /v1/sessions/{session}/rewinds", { session, body });
    const delivery = new Delivery(parts);
    await delivery.catchUp(seq);
    return (await delivery.finish()).refused;
  }

  expect(await rewind({ last_seq })).toEqual([{ path: "a", reason: "its earlier contents were never stored" }]);
  expect(filesIn(cwd)).toEqual({ a: "old\n", b: "old\n" });
  expect(await rewind({ last_seq: last_seq + 1, redo: true })).toEqual([]);
  expect(filesIn(cwd)).toEqual({ a: "old\n", b: "new\n" });
});

test("a restored session does not write its old changes into the directory again", async () => {
  const { cwd, env, agent, id } = await sessionAfter({ kept: "mine\n" }, "rm kept; echo made > made");
  rmSync(join(cwd, "made"));
  writeFiles(cwd, { kept: "mine\n" });
  const file = join(machine.root, "all.backup");
  await agent("backup", file);

  const restored = ownMachine();
  await restored.run(["restore", file]);
  expect((await restored.run(["exec", "--session", id, "Two."], { cwd, env })).code).toBe(0);
  expect(filesIn(cwd)).toEqual({ kept: "mine\n" });
});

test("a prompt goes past checkpoints that were damaged or lost before they were delivered", async () => {
  const steps = ["damaged", "missing", "whole"].map((name) => `echo ${name} step > ${name}`);
  const { cwd, agent, id } = await sessionAfter({}, ...steps);
  for (const entry of readdirSync(join(machine.home, "local"), { recursive: true, withFileTypes: true })) {
    const file = join(entry.parentPath, entry.name);
    const bytes = entry.isFile() ? readFileSync(file, "latin1") : "";
    if (!bytes.startsWith("drydock-changes")) continue;
    if (bytes.includes("damaged step")) writeFileSync(file, bytes.replace("step", "stop"), "latin1");
    if (bytes.includes("missing step")) rmSync(file);
  }
  for (const name of ["damaged", "missing", "whole"]) rmSync(join(cwd, name));
  markDelivered(machine.home, id, 0);

  expect((await agent("pull", id)).code).toBe(1);
  const { code, stderr } = await agent("exec", "--session", id, "Two.");
  expect([code, stderr.match(/its changes cannot be read/g)?.length], stderr).toEqual([0, 2]);
  expect(filesIn(cwd)).toEqual({ whole: "whole step\n" });
});
