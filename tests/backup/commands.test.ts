import { copyFileSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { writeFiles } from "../support/agent.ts";
import { answer, bash, held, ownMachine, script } from "../support/scenario.ts";

const refusal = (code: number, text: string) => ({ code, stderr: expect.stringContaining(text) });

test("a local installation moves to another machine, where its unfinished run goes on with the key and ends without", async () => {
  const waiting = held(answer());
  const model = await script(bash("echo moved > note.txt"), answer("Written."), waiting.play);
  // Nothing listens there, and a local command must not look.
  const theirs = {
    DATABASE_URL: "postgres://127.0.0.1:1/app",
    AGENT_S3_BUCKET: "app",
    AWS_ENDPOINT_URL: "http://127.0.0.1:1",
  };
  const [from, to] = [ownMachine({ ...model.env, ...theirs }), ownMachine(theirs)];
  const file = join(from.root, "all.backup");
  expect(await from.run(["backup", file])).toMatchObject(refusal(1, "There is no installation in"));
  const cwd = from.project();
  const { result } = await from.run(["exec", "--auto", "--json", "Write a note"], { cwd });
  from.start(["exec", "--session", result.session_id, "And wait"], { cwd });
  await waiting.reached;

  expect((await from.run(["backup", file])).stdout).toMatch(/^Saved 1 session, \d+ events and \d+ stored files to /);
  expect(statSync(file).mode & 0o777).toBe(0o600);
  const saved = readFileSync(file);
  expect(saved.includes(model.env.OPENAI_API_KEY)).toBe(false);
  expect(await from.run(["restore", file])).toMatchObject(refusal(1, "Run `agent stop` first"));

  expect((await to.run(["restore", file])).stdout).toContain("1 run had not ended");
  expect((await to.run(["logs", "--follow"])).stdout).toContain("Send the prompt again");
  expect((await to.run(["artifacts", result.session_id, "changes-1.patch"])).stdout).toContain("+moved");

  const third = ownMachine();
  const { stdout } = await third.run(["restore", file]);
  const [, place] = /copy the original's secrets.key to (\S+)\./.exec(stdout)!;
  expect(place).toBe(join(third.home, "local/secrets.key"));
  copyFileSync(join(from.home, "local/secrets.key"), place);
  waiting.release();
  expect((await third.run(["logs", "--follow", "--json"])).result).toMatchObject({ status: "finished" });

  const artifacts = join(from.home, "local/artifacts");
  for (const name of readdirSync(artifacts)) if (name !== "partial") writeFileSync(join(artifacts, name), "rot");
  expect(await from.run(["backup", file])).toMatchObject(refusal(1, "no backup was written"));
  expect(readFileSync(file)).toEqual(saved);
  expect(readdirSync(from.root).filter((name) => name.includes("backup"))).toEqual(["all.backup"]);
});

test("one process at a time has a SQLite server's home, until it dies", async () => {
  const machine = ownMachine();
  const first = machine.start(["serve", "--port", "0"]);
  await first.printed(/Listening/);
  expect((await machine.run(["backup", "--server", "all"])).code).toBe(0);
  for (const args of [
    ["serve", "--port", "0"],
    ["restore", "--server", "all"],
  ]) {
    expect(await machine.run(args)).toMatchObject(refusal(1, `is using ${machine.home}/server. Stop it first`));
  }
  await first.stop("SIGKILL");
  expect((await machine.run(["restore", "--server", "all"])).stdout).toContain("Restored 0 sessions");
  await machine.start(["serve", "--port", "0"]).printed(/Listening/);
});

test("the key stays out of the archive, and both commands say what to copy", async () => {
  const [from, to, ready] = [ownMachine(), ownMachine(), ownMachine()];
  const [file, keyFile] = [join(from.root, "all"), join(from.home, "local/secrets.key")];
  await from.run(["secrets", "set", "DEPLOY_TOKEN"], { input: "a-value-to-protect" });
  expect((await from.run(["backup", file])).stdout).toContain(`Keep a copy of ${keyFile},`);
  const key = readFileSync(keyFile, "utf8").trim();
  for (const text of [key, "a-value-to-protect"]) expect(readFileSync(file).includes(text)).toBe(false);

  expect((await to.run(["restore", "--server", file])).stdout).toContain(`to ${to.home}/server/secrets.key.`);
  const env = { AGENT_SECRET_KEYS: key };
  expect((await ready.run(["restore", "--server", file], { env })).stdout).not.toContain("key");
  await ready.run(["restore", file]);
  copyFileSync(keyFile, join(ready.home, "local/secrets.key"));
  // A rotation has to decrypt every secret.
  expect((await ready.run(["secrets", "rotate-key"])).code).toBe(0);
  expect((await ready.run(["secrets", "list"])).stdout).toContain("DEPLOY_TOKEN");
});

test("wrong files are refused and left alone", async () => {
  const machine = ownMachine();
  const notes = "These notes are not a backup.\n";
  writeFiles(machine.root, { notes, newer: "drydock-backup\x02" });
  expect(await machine.run(["backup", "notes"])).toMatchObject(refusal(2, "exists and is not a backup"));
  expect(await machine.run(["backup", "no/folder"])).toMatchObject(refusal(2, "There is no folder no"));
  expect(await machine.run(["restore", "absent"])).toMatchObject(refusal(2, "There is no file absent"));
  expect(await machine.run(["restore", "notes"])).toMatchObject(refusal(2, "not a Drydock backup"));
  expect(await machine.run(["restore", "newer"])).toMatchObject(refusal(1, "has format 2"));
  expect(readFileSync(join(machine.root, "notes"), "utf8")).toBe(notes);
});

test("a config file or a home of a newer format is refused", async () => {
  const machine = ownMachine();
  const newer = "has format 2, and this installation reads up to format 1. Upgrade Drydock.";
  machine.configure({ version: 2, invented_later: true });
  expect(await machine.run(["serve", "--port", "0"])).toMatchObject(refusal(1, `config.yaml ${newer}`));
  writeFiles(machine.home, { format: "2\r\n" });
  expect(await machine.run(["sessions"])).toMatchObject(refusal(1, `${machine.home} ${newer}`));
  rmSync(join(machine.home, "format"));
  machine.configure({ version: 1 });
  await machine.start(["serve", "--port", "0"]).printed(/Listening/);
});
