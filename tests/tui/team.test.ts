import { afterAll, beforeAll, expect, test } from "vitest";
import { startJob } from "../control-plane/driver.ts";
import { clientOf, obey } from "../remote/rig.ts";
import { Cluster } from "../support/cluster.ts";
import { ADMIN_TOKEN, startTestPlane } from "../support/control-plane.ts";
import { scriptedModel } from "../support/model.ts";
import { ownMachine } from "../support/scenario.ts";
import { ARMED, count, openUi, READY, RESTORED } from "./ui.ts";

const model = await scriptedModel(Array(10).fill(obey));
const cluster = new Cluster(model.env);
beforeAll(async () => {
  await cluster.serve();
  await cluster.addRunner();
}, 120_000);
afterAll(() => Promise.all([cluster.close(), model.close()]));

async function signedIn(user: string, project = "default") {
  const { AGENT_TOKEN } = await cluster.addMember(user, project);
  const machine = ownMachine(model.env);
  await machine.run(["login", cluster.url, "--token"], { input: AGENT_TOKEN });
  return machine;
}

test("after a login --remote needs no address, and each message and answer has its author", async () => {
  const [author, reviewer] = await Promise.all([signedIn("author"), signedIn("reviewer")]);
  const first = openUi(author, '--shared --remote "touch made"', { cwd: author.project() });
  await first.shows(ARMED);
  const [{ id }] = (await clientOf(cluster.url).call("GET /v1/sessions", {})).sessions;
  const other = openUi(reviewer, `--remote attach ${id}`, { columns: 160 });
  await other.shows("❯ touch made\n  author", ARMED);
  other.keys("1");
  await other.shows("Changed 1 file", READY);
  await other.enter("say more");
  const text = await first.shows("Approved by reviewer", /❯ say more\n {2}reviewer\n\n● Done/, READY);
  expect(count(text, "Changed 1 file")).toBe(1);

  // An open shell keeps the session running, but the agent is not at work.
  const shell = openUi(author, `shell --remote ${cluster.url} ${id}`);
  shell.keys("echo inside$((1+1))", "Enter");
  await shell.shows("inside2");
  await other.enter("say again");
  await other.shows(/say again\n {2}reviewer\n\n● Done/, READY);
  shell.keys("exit", "Enter");
  await shell.shows("exit 0");

  await other.enter("/fork");
  await other.shows(`agent diff --remote ${cluster.url} `);
  other.keys("C-d");
  await other.shows(`Get its changes with: agent pull --remote ${cluster.url} `, "exit 0");
  expect(await other.modes()).toBe(RESTORED);
}, 120_000);

test("/review, /new and /model work, and /handoff takes up the server's mode and shows authors", async () => {
  const admin = clientOf(cluster.url);
  await admin.call("POST /v1/projects", { body: { name: "strict" } });
  const policy = { permissions: { widest_mode: "default" } } as any;
  await admin.call("PUT /v1/projects/{project}/policy", { project: "strict", body: { policy } });
  const machine = await signedIn("mover", "strict");
  const ui = openUi(machine, "--auto", { cwd: machine.project(), columns: 160 });
  await ui.shows(READY);
  await ui.enter("/model openai/other");
  await ui.enter("/review the parser");
  await ui.shows("● Done.", READY);
  expect(model.requests.at(-1)).toMatchObject({ model: "other" });
  expect(model.requests.at(-1)!.messages[1].content).toContain("Review the parser. Change nothing.");
  await ui.enter("/new");
  await ui.enter("say hello");
  await ui.shows(/say hello\n\n● Done/, READY);
  expect(JSON.stringify(model.requests.at(-1)!.messages)).not.toContain("Review the parser");
  await ui.enter("/config mode read-only");
  await ui.shows("read-only (user)", "It applies from the next start.");

  await ui.enter("/handoff");
  await ui.shows("mover moved the session here.", "default (shift+tab)");
  await ui.enter("touch made");
  await ui.shows("❯ touch made\n  mover", ARMED);
}, 120_000);

test("a card names a host, and a command too long for it is written whole above it", async ({ onTestFinished }) => {
  const plane = await startTestPlane();
  onTestFinished(() => plane.stop());
  const { session, append } = await startJob(plane);
  const ask = (approval_id: string, subject: any) =>
    append({ type: "approval_requested", approval_id, subject, reason: "It needs approval." });
  await ask("host", { kind: "host", host: "new.test", port: 8443 });
  const ui = openUi(ownMachine({ AGENT_TOKEN: ADMIN_TOKEN }), `attach ${session} --remote ${plane.url}`);
  await ui.shows("Connect to this host?", "│ new.test:8443", ARMED);
  ui.keys("4");
  await ui.shows("Denied by");

  await ask("long", { kind: "tool", call_id: "c1", tool: "bash", scope: `echo safe${"\n".repeat(60)}rm -r src` });
  expect((await ui.shows("all of it is above", ARMED)).match(/rm -r src/g)).toHaveLength(1);
  expect(ui.screen()).toContain("rm -r src");
});
