import { existsSync, mkdirSync, readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { git, writeFiles } from "../support/agent.ts";
import { Cluster, TOKENS } from "../support/cluster.ts";
import { scriptedModel } from "../support/model.ts";
import { answer, bash, held, ownMachine, script } from "../support/scenario.ts";
import { lines, obey, read } from "./rig.ts";

const model = await scriptedModel(Array(20).fill(obey));
const cluster = new Cluster(model.env);

beforeAll(async () => {
  await cluster.serve();
  await cluster.addRunner();
});
afterAll(async () => {
  await cluster.close();
  await model.close();
});

async function submit(cwd: string, ...args: string[]) {
  const submitted = await cluster.run(["submit", "--auto", ...args], { cwd });
  expect(submitted).toMatchObject({ code: 0, stdout: expect.stringMatching(/^[a-z0-9]{20}\n$/) });
  const id = submitted.stdout.trim();
  await cluster.run(["logs", "--follow", id]);
  return id;
}

test("a dirty tree goes out, changes on both sides and comes back merged; a true conflict gives markers", async () => {
  const cwd = cluster.user.project({ "a.txt": lines(), "gone.txt": "old\n", ".gitignore": ".env\n" });
  writeFiles(cwd, { "a.txt": lines({ 1: "dirty" }), "draft.txt": "untracked\n", ".env": "KEY=1\n" });
  const id = await submit(
    cwd,
    "sed -i 's/^line 10$/agent/' a.txt; echo more >> draft.txt; rm gone.txt; ls -A > seen.txt; echo x > .envrc; git add seen.txt; git commit -qm Seen",
  );
  writeFiles(cwd, { "a.txt": lines({ 1: "dirty", 20: "mine" }) });

  const first = await cluster.run(["pull", id.slice(0, 6)], { cwd });
  expect(first.code, first.stderr).toBe(0);
  expect(read(cwd, "a.txt")).toBe(lines({ 1: "dirty", 10: "agent", 20: "mine" }));
  expect(read(cwd, "draft.txt")).toBe("untracked\nmore\n");
  expect(read(cwd, "seen.txt")).not.toContain(".env\n");
  expect(["gone.txt", ".envrc"].filter((path) => existsSync(join(cwd, path)))).toEqual([]);
  expect(first.stderr).toMatch(/Held back until you run `agent accept`:\s+\.envrc/);
  expect(git(cwd, "log", "--format=%s", `agent/${id}`)).toBe("Seen\nStart\n");
  expect(git(cwd, "log", "--format=%s")).toBe("Start\n");

  // What the user takes out after a pull stays out.
  rmSync(join(cwd, "seen.txt"));
  expect(await cluster.run(["pull", id], { cwd })).toMatchObject({
    code: 0,
    stderr: "There is nothing new to pull.\n",
  });

  const followUp = await cluster.run(["exec", "--auto", "--session", id, "sed -i 's/^line 15$/theirs/' a.txt"]);
  expect(followUp.stderr).toContain(`Get the changes with: agent pull --remote ${cluster.url} ${id}`);
  const mine = { 1: "dirty", 10: "agent", 15: "ours", 20: "mine" };
  writeFiles(cwd, { "a.txt": lines(mine) });
  const conflicted = lines({ ...mine, 15: "<<<<<<< yours\nours\n=======\ntheirs\n>>>>>>> agent" });
  const third = await cluster.run(["pull", id], { cwd });
  expect(third).toMatchObject({ code: 1, stderr: expect.stringContaining("conflict markers") });
  await cluster.run(["pull", id], { cwd });
  expect(read(cwd, "a.txt")).toBe(conflicted);
  expect(existsSync(join(cwd, "seen.txt"))).toBe(false);

  // An undo on the server is pulled too.
  writeFiles(cwd, { "a.txt": lines({ ...mine, 15: "theirs" }) });
  await cluster.run(["undo", id]);
  expect((await cluster.run(["pull", id], { cwd })).code).toBe(0);
  expect(read(cwd, "a.txt")).toBe(lines({ 1: "dirty", 10: "agent", 20: "mine" }));
});

test("another machine pulls into its own clone or an empty folder, and not into another project", async () => {
  const origin = cluster.user.project({ "a.txt": lines(), "b.txt": "b\n" });
  const other = ownMachine({ AGENT_TOKEN: TOKENS.AGENT_ADMIN_TOKEN });
  const [clone, empty] = [join(other.root, "clone"), join(other.root, "empty")];
  git(other.root, "clone", "-q", origin, clone);
  mkdirSync(empty);
  // The base of the merge is in no commit.
  writeFiles(origin, { "a.txt": lines({ 1: "dirty" }) });
  const id = await submit(origin, "sed -i 's/^line 10$/agent/' a.txt; echo new > new.txt");
  const pull = (cwd: string, ...args: string[]) => other.run(["pull", "--remote", cluster.url, id, ...args], { cwd });

  writeFiles(clone, { "a.txt": lines({ 20: "mine" }) });
  expect((await pull(clone)).code).toBe(0);
  expect(read(clone, "a.txt")).toBe(lines({ 10: "agent", 20: "mine" }));

  expect((await pull(empty)).code).toBe(0);
  expect(readdirSync(empty).sort()).toEqual(["a.txt", "b.txt", "new.txt"]);
  expect(read(empty, "a.txt")).toBe(lines({ 1: "dirty", 10: "agent" }));

  const unrelated = other.project({ "other.txt": "other\n" });
  const refused = await pull(unrelated);
  expect([refused.code, git(unrelated, "status", "--short")]).toEqual([2, ""]);
  expect(refused.stderr).toContain("--force");
  await pull(unrelated, "--force");
  expect(read(unrelated, "new.txt")).toBe("new\n");
});

test("locally it delivers what a killed command left, and a --repo session's result", async () => {
  const second = held(bash("echo two >> a.txt"));
  const local = await script(bash("echo one >> a.txt"), second.play, answer());
  const machine = ownMachine(local.env);
  const cwd = machine.project({ "a.txt": "start\n" });
  const exec = machine.start(["exec", "--auto", "--json", "Add lines"], { cwd });
  await exec.printed(/"type":"checkpoint"/);
  await exec.stop("SIGKILL");
  second.release();
  await machine.run(["logs", "--follow"]);
  const [{ id }] = (await machine.run(["sessions", "--json"])).events;
  expect((await machine.run(["pull", id], { cwd })).code).toBe(0);
  expect(read(cwd, "a.txt")).toBe("start\none\ntwo\n");

  const repository = machine.project({ "a.txt": "first\n" });
  const { result } = await machine.run(["submit", "--auto", "--json", "--repo", repository, "Add lines"]);
  await machine.run(["logs", "--follow", result.session_id]);
  expect((await machine.run(["pull", result.session_id], { cwd: repository })).code).toBe(0);
  expect(read(repository, "a.txt")).toBe("first\none\ntwo\n");
});
