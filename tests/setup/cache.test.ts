import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, expect, test } from "vitest";
import { Machine, writeFiles } from "../support/agent.ts";
import { files, INSTALL, obedientModel, prompter, STAMP } from "./rig.ts";

const machine = new Machine();
afterAll(() => machine.close());

async function project(...contents: Parameters<typeof files>) {
  const model = await obedientModel();
  const cwd = machine.project(files(...contents));
  return { cwd, model, run: prompter(machine, cwd, model.env) };
}

test("set-up runs once for sessions that start together, and none changes what later ones get", async () => {
  const { run } = await project();
  const spoil = `${STAMP}; echo spoilt | tee ~/.m2/stamp > node_modules/dep/stamp; touch ~/extra; node -e 'fs.renameSync("node_modules", ".venv")'`;
  const both = await Promise.all([run(spoil), run(spoil)]);
  const stamp = both[0].output;
  expect(stamp).toMatch(/^[\da-f-]{36}$/);
  expect(both[1].output).toBe(stamp);
  expect(both.filter(({ ranSetup }) => ranSetup)).toHaveLength(1);

  const later = await run(`${STAMP} ~/.m2/stamp; ls -A ~ | xargs; git status --short`);
  expect(later).toMatchObject({ ranSetup: false, output: `${stamp}\n${stamp}\n.gitconfig .m2\n?? node_modules/` });
  expect(await run("cat .venv/dep/stamp", "--session", both[0].id)).toMatchObject({
    ranSetup: false,
    output: "spoilt",
  });

  const elsewhere = await project();
  expect((await elsewhere.run(STAMP)).ranSetup).toBe(true);
});

test("the user's change to a manifest runs set-up again from nothing, and other changes do not", async () => {
  const { cwd, run } = await project({ setup: `ls node_modules > ~/found; ${INSTALL}` });
  const first = await run(STAMP);
  writeFiles(cwd, { "index.js": "2\n" });
  expect((await run(`${STAMP} index.js`)).output).toBe(`${first.output}\n2`);

  writeFiles(cwd, { "package.json": '{"name":"a"}\n' });
  expect(await run("wc -c < ~/found")).toMatchObject({ ranSetup: true, output: "0" });
  writeFiles(cwd, { "package.json": "{}\n" });
  expect(await run(STAMP)).toMatchObject({ ranSetup: false, output: first.output });
});

test("the agent's change to a manifest runs set-up at its next run, and that result is not cached", async () => {
  const { run } = await project();
  const first = await run(`${STAMP}; mkdir api; echo flask > api/requirements.txt; touch node_modules/planted`);
  const next = await run(`${STAMP}; ls node_modules | xargs`, "--session", first.id);
  expect(next.ranSetup).toBe(true);
  expect(next.output).toMatch(/\ndep planted$/);
  expect(next.output).not.toContain(first.output);
  expect(await run("ls node_modules")).toMatchObject({ ranSetup: true, output: "dep" });
});

test("set-up's changes to tracked files reach every session and not the user, until the agent edits one", async () => {
  const setup = `${INSTALL}; echo generated | tee made.js > edited.js; echo patched >> index.js; rm gone.txt`;
  const { cwd, run } = await project({ setup }, { "gone.txt": "here\n" });
  const look = "cat made.js index.js; test -e gone.txt || echo gone; touch made.js; rm -rf /sandbox/state/*";
  const seen = { output: "generated\n1\npatched\ngone", changed: [] };
  const first = await run(look);
  expect(first).toMatchObject({ ...seen, ranSetup: true, notices: [expect.stringContaining("made.js")] });
  expect(await run(look)).toMatchObject({ ...seen, ranSetup: false });
  expect(existsSync(join(cwd, "made.js"))).toBe(false);
  expect(readFileSync(join(cwd, "gone.txt"), "utf8")).toBe("here\n");

  expect((await run("echo mine >> edited.js")).changed).toEqual(["edited.js"]);
  expect(readFileSync(join(cwd, "edited.js"), "utf8")).toBe("generated\nmine\n");
  writeFiles(cwd, { "index.js": "2\n" });
  expect(await run("cat index.js")).toMatchObject({ ranSetup: true, output: "2\npatched", changed: [] });
});

test("a result holds neither the proxy's files nor a process, and set-up meets the egress policy", async () => {
  const setup = `${INSTALL}; (sleep 600 &); curl -s -o /dev/null -w '%{http_code}' --noproxy '' http://127.0.0.1:9 > ~/status`;
  const { run } = await project({ setup });
  const { output } = await run(
    "cat ~/status; echo; cd /.drydock-layers/0; ls -A home/.m2; grep -ls '^sleep' /proc/*/comm; true",
  );
  expect(output).toBe("403\nstamp");
});

test("a failed set-up is told to the user and the model, is kept as an artifact, and is not cached", async () => {
  const { cwd, model, run } = await project({
    setup: "seq 20000; echo half > made.js; echo no such package >&2; exit 3",
  });
  const first = await run("cat made.js");
  expect(first).toMatchObject({ code: 0, output: "half", changed: [] });
  expect(first.notices[0]).toMatch(/set-up command failed.*exit code 3.*setup-1\.log.*20000\nno such package$/s);
  expect(JSON.stringify(model.requests.at(-1)!.messages)).toContain("20000\\nno such package");
  const { stdout } = await machine.run(["artifacts", first.id, "setup-1.log"]);
  expect(stdout.split("\n")).toHaveLength(20_002);

  const { stderr } = await machine.run(["exec", "--auto", "true"], { cwd, env: model.env });
  expect(stderr).toMatch(/Setting up: seq.*no such package/s);
});

test("a set-up that takes too long is stopped, while the first request has not waited for it", async () => {
  const { model, run } = await project({ setup: "echo resolving; sleep 600", setup_seconds: 1 });
  expect((await run("true")).notices).toEqual([
    expect.stringMatching(/timed out after 1 s; setup_seconds.*resolving$/s),
  ]);
  expect(JSON.stringify(model.requests[0].messages)).not.toContain("resolving");
});
