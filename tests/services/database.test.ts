import { readFileSync } from "node:fs";
import { join } from "node:path";
import { buildSync } from "esbuild";
import { beforeAll, describe, expect, test } from "vitest";
import { available } from "../support/programs.ts";
import { answer, bash, held, ofType, ownMachine, script } from "../support/scenario.ts";
import { databaseImage } from "./database-image.ts";

const pg = buildSync({
  stdin: { contents: 'module.exports = require("pg")', resolveDir: import.meta.dirname },
  bundle: true,
  platform: "node",
  external: ["pg-native"],
  write: false,
}).outputFiles[0].text;

const notesTest = `
const { test } = require("node:test");
const assert = require("node:assert");
const { Client } = require("./pg.cjs");
test("a note is stored", async (t) => {
  const client = new Client("postgres://postgres:for-tests@localhost/postgres");
  await client.connect();
  t.after(() => client.end());
  await client.query("create table if not exists notes (text text)");
  await client.query("insert into notes values ($1)", [process.env.NOTE]);
  const { rows } = await client.query("select text from notes");
  assert.equal(rows.at(-1).text, process.env.NOTE);
  console.log("notes: " + rows.map((row) => row.text).join() + ".");
});`;

describe.skipIf(!available("mmdebstrap"))("real databases", () => {
  let image: string;
  beforeAll(async () => {
    image = await databaseImage();
  }, 600_000);

  const files = (services: object) => ({
    ".agent/config.yaml": JSON.stringify({ services }),
    "pg.cjs": pg,
    "notes.test.cjs": notesTest,
  });
  const postgres = () => ({ image, ports: [5432], env: { POSTGRES_PASSWORD: "for-tests" } });
  const store = (note: string) => bash(`NOTE=${note} node --test notes.test.cjs`);
  const notesIn = (result: string) => /notes: (.*)\./.exec(result)?.[1] ?? result;

  test("a project's test talks to PostgreSQL, and two sessions at once each have their own", async () => {
    const noteOf = (request: any) => request.messages.find(({ role }: any) => role === "user").content;
    const bothWrote = { ann: held(store("ann2")), bob: held(store("bob2")) } as any;
    const model = await script(
      (request) => store(noteOf(request)),
      (request) => bothWrote[noteOf(request)].play(request),
      answer(),
      store("later"),
      answer(),
    );
    const machine = ownMachine(model.env);
    machine.configure({ policy: { images: [image] } });
    const start = (name: string) => {
      const cwd = machine.project(files({ db: postgres() }));
      return { cwd, command: machine.start(["exec", "--auto", "--json", name], { cwd }) };
    };
    const [ann, bob] = [start("ann"), start("bob")];
    const endedEarly = [ann, bob].map(({ command }) => command.done().then(({ stdout }) => stdout));
    expect(await Promise.race([Promise.all([bothWrote.ann.reached, bothWrote.bob.reached]), ...endedEarly])).toEqual([
      undefined,
      undefined,
    ]);
    bothWrote.ann.release();
    bothWrote.bob.release();
    const [first, second] = await Promise.all([ann.command.done(), bob.command.done()]);
    const results = ({ events }: any) => ofType(events, "tool_result");
    expect(results(first).map(({ output }) => notesIn(output))).toEqual(["ann", "ann,ann2"]);
    expect(results(second).map(({ output }) => notesIn(output))).toEqual(["bob", "bob,bob2"]);
    expect(results(first).map(({ outcome }) => outcome)).toEqual(["ok", "ok"]);
    expect(model.requests[0].messages[0].content).toContain("127.0.0.1:5432: the service db");

    const again = ["exec", "--auto", "--json", "--session", first.result.session_id, "More."];
    const [{ output }] = results(await machine.run(again, { cwd: ann.cwd }));
    expect(notesIn(output)).toBe("later");
    expect(output).toContain("started afresh");
  });

  test("PostgreSQL and Redis keep their data when the sandbox's container is replaced", async () => {
    const redis = (line: string) => `exec 3<>/dev/tcp/127.0.0.1/6379; printf '${line}\\r\\n' >&3; head -n1 <&3`;
    const model = await script(
      store("before"),
      bash(redis("INCR visits")),
      bash("pkill -9 -f '^drydock-toolbox'; sleep 60"),
      store("after"),
      bash(`${redis("INCR visits")} > visits.txt`),
      answer(),
    );
    const machine = ownMachine(model.env);
    machine.configure({ policy: { images: [image] } });
    const cache = { image, ports: [6379], command: ["redis-server"], ready: "redis-cli ping" };
    const cwd = machine.project(files({ db: postgres(), cache }));
    const { code, events } = await machine.run(["exec", "--auto", "--json", "Go."], { cwd });
    expect(code).toBe(0);
    expect(model.toolResults()[2]).toContain("The sandbox stopped during this call");
    expect(notesIn(model.toolResults()[3])).toBe("before,after");
    expect(readFileSync(join(cwd, "visits.txt"), "utf8")).toBe(":2\r\n");
    expect(ofType(events, "service_pinned")).toMatchObject([{ image, digest: image }]);
  });
});
