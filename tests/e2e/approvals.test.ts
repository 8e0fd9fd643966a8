import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { type Command, Machine } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { hasPostgres, startPostgres } from "../support/postgres.ts";
import { available } from "../support/programs.ts";
import { answer, bash, held, ofType, script } from "../support/scenario.ts";
import { openTerminal } from "../support/terminal.ts";

const machine = new Machine();
afterAll(() => machine.close());

const ask = (cwd: string, env: NodeJS.ProcessEnv, ...flags: string[]) =>
  machine.start(["exec", "--ask", "--json", ...flags, "Go."], { cwd, env });

/** The session and the id of a run's question, counted from 1. */
async function question(command: Command, number = 1) {
  const [, session, id] = await command.printed(
    new RegExp(`(?:[^]*?Answer with: agent approve (?:--remote \\S+ )?(\\S+) (\\S+)\\n){${number}}`),
  );
  return [session, id];
}
const reply = (ids: string[], given: string) => machine.run(["approve", ...ids, "--answer", given]);

const killBackground = () =>
  process.kill(JSON.parse(readFileSync(join(machine.home, "local/process.json"), "utf8")).pid, "SIGKILL");

/** The rule on its address lets an approved `localhost` lead to the server; it allows no name by itself. */
async function blockedHost() {
  const seen: string[] = [];
  const server = createServer((request, response) => response.end(`hello ${seen.push(request.url!)}`));
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  machine.configure({ policy: { egress: { allow: [{ host: "127.0.0.1", ports: [port] }] } } });
  return { seen, port, curl: (path: string) => `curl -sS --noproxy '' http://localhost:${port}/${path}` };
}

test.skipIf(!hasPostgres)("an approval raised before the control plane is killed is answered after it", async () => {
  const postgres = await startPostgres();
  const model = await script(bash("echo ran >> log; cat log"), answer());
  const cluster = new Cluster({ ...model.env, DATABASE_URL: postgres.url });
  onTestFinished(() => cluster.close().then(() => postgres.stop()));
  const server = await cluster.serve();
  await cluster.addRunner();
  const command = cluster.start(["exec", "--ask", "--json", "Go."], { cwd: cluster.user.project() });
  const [session, id] = await question(command);
  await command.printed(/"image_pinned"/);

  await server.stop("SIGKILL");
  await cluster.serve();
  expect((await cluster.run(["approve", session])).stdout).toContain(`${id}  bash: echo ran >> log; cat log`);
  expect((await cluster.run(["approve", session, id])).code).toBe(0);

  const { code, events } = await command.done();
  expect({ code, results: model.toolResults() }).toEqual({ code: 0, results: ["ran\n"] });
  expect(ofType(events, "approval_requested")).toHaveLength(1);
});

test("a call that waited while the background process was killed runs once, on the earlier files", async () => {
  const model = await script(bash("echo first > log"), bash("echo second >> log"), answer());
  const cwd = machine.project();
  const command = ask(cwd, model.env);
  await reply(await question(command), "once");
  const second = await question(command, 2);
  await command.printed(/"checkpoint"/);
  killBackground();
  await command.printed(/"run_started"[^\n]*"epoch":2/);
  await reply(second, "once");

  const { code, events } = await command.done();
  expect({ code, log: readFileSync(join(cwd, "log"), "utf8") }).toEqual({ code: 0, log: "first\nsecond\n" });
  expect(ofType(events, "tool_started").map(({ call_id }) => call_id)).toEqual(["call_0_0", "call_1_0"]);
  expect(ofType(events, "approval_requested")).toHaveLength(2);
});

test("of two answers the first stands, and a denied call does not run", async () => {
  const last = held(answer());
  const model = await script(bash("touch made"), last.play);
  const command = ask(machine.project(), model.env);
  const ids = await question(command);
  expect((await reply(ids, "deny")).code).toBe(0);
  expect(await reply(ids, "always")).toMatchObject({ code: 1, stderr: expect.stringContaining("answered: deny") });
  last.release();

  const { events, result } = await command.done();
  expect(ofType(events, "approval_resolved")).toMatchObject([{ answer: "deny" }]);
  expect([model.toolResults(), result.changed_files]).toEqual([["Refused: the user did not approve this call."], []]);
});

test("a blocked host is held, and denied, or allowed once, for the session or always", async () => {
  const { seen, curl } = await blockedHost();
  const cwd = machine.project();
  const first = await script(...["denied", "once", "session", "again"].map((path) => bash(curl(path))), answer());
  const command = ask(cwd, first.env, "--auto");
  for (const [index, given] of ["deny", "once", "session"].entries()) {
    const ids = await question(command, index + 1);
    expect(seen).not.toContain(`/${given}`);
    await reply(ids, given);
  }
  expect(ofType((await command.done()).events, "approval_requested")).toHaveLength(3);
  expect(first.toolResults()).toEqual([expect.stringContaining("was denied"), "hello 1", "hello 2", "hello 3"]);

  const { env } = await script(bash(curl("always")), answer());
  const second = ask(cwd, env, "--auto");
  await reply(await question(second), "always");
  await second.done();
  await machine.run(["exec", "--auto", "Go."], { cwd, env });
  expect(seen).toEqual(["/once", "/session", "/again", "/always", "/always"]);
});

test("a host's question is withdrawn when its connection or its runner has gone", async () => {
  const { seen, curl } = await blockedHost();
  const [hangUp, last] = [held(bash("pkill curl")), held(answer())];
  const model = await script(bash(`${curl("left")} >/dev/null 2>&1 &`), hangUp.play, bash(curl("lost")), last.play);
  const command = ask(machine.project(), model.env, "--auto");
  const left = await question(command);
  hangUp.release();
  const lost = await question(command, 2);
  killBackground();
  await command.printed(new RegExp(`Approval ${lost[1]} is withdrawn`));

  expect((await machine.run(["approve", lost[0]])).stderr).toContain("waiting for no approval");
  for (const ids of [left, lost]) expect((await reply(ids, "always")).stderr).toContain("No such approval is waiting");
  last.release();
  const { code, events } = await command.done();
  expect(ofType(events, "approval_withdrawn").map(({ approval_id }) => approval_id)).toEqual([left[1], lost[1]]);
  expect({ code, seen }).toEqual({ code: 0, seen: [] });
});

test.skipIf(!available("tmux"))("a terminal takes only a clear answer, typed after the question", async () => {
  const { seen, curl } = await blockedHost();
  const first = held(bash("touch one"));
  const model = await script(first.play, bash("touch two"), bash(`${curl("held")}; touch three`), answer("All done."));
  const { output, keys, agent, screen } = openTerminal(machine, { cwd: machine.project(), env: model.env });
  const asked = (times: number) => output.printed(new RegExp(`([^]*?\\[n\\]o\\? ){${times}}`));
  const type = (text: string) => keys(text, "Enter");

  agent("exec --ask Go.");
  await first.reached;
  type("always");
  keys("a");
  await output.printed(/always\s+a$/);
  first.release();
  await asked(1);
  type("");
  await asked(2);
  type("abort");
  await asked(3);
  type("n");

  await asked(4);
  const [session] = (await machine.run(["sessions", "--json"])).events;
  await reply([session.id, (await machine.run(["approve"])).stdout.split(" ")[0]], "once");
  await asked(5);
  type("y");
  await asked(6);
  type("Session");
  await output.printed(/exit 0/);

  const { events } = await machine.run(["logs", "--json"]);
  expect(ofType(events, "approval_resolved").map((event) => event.answer)).toEqual(["deny", "once", "once", "session"]);
  expect([events.at(-1).changed_files, seen]).toEqual([["three", "two"], ["/held"]]);
  expect(screen()).toMatch(/Approve a connection to localhost:\d+\n.*\n.*\[n\]o\? Session\n/);
});
