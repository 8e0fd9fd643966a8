import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Client } from "../../protocol/client.ts";
import { nodeTransport } from "../../protocol/transport.ts";
import { notice, said, startJob } from "../control-plane/driver.ts";
import { writeFiles } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { ADMIN_TOKEN, startTestPlane } from "../support/control-plane.ts";
import { answer, bash, held, ownMachine, script } from "../support/scenario.ts";
import { ARMED, openUi, READY } from "./ui.ts";

const transcriptOf = (text: string) => text.slice(text.indexOf("❯ Look around"), text.indexOf("\n────"));

test("two terminals share a session: one answers the other's card, and both outlive the control plane", async () => {
  const second = held(bash("echo after the restart"));
  const model = await script(bash("cat draft.txt; ls; touch made"), second.play, answer("All done."));
  const cluster = new Cluster(model.env);
  onTestFinished(() => cluster.close());
  const server = await cluster.serve();
  await cluster.addRunner();
  const { url, user } = cluster;
  const cwd = user.project({ ".gitignore": "ignored.txt\n" });
  writeFiles(cwd, { "draft.txt": "uncommitted\n", "ignored.txt": "" });

  const first = openUi(user, `--remote ${url} "Look around"`, { cwd });
  await first.shows(ARMED);
  const admin = new Client({ transport: nodeTransport({ url }), token: () => user.env.AGENT_TOKEN });
  const [{ id, owner }] = (await admin.call("GET /v1/sessions", {})).sessions;
  const other = openUi(user, `--remote ${url} attach ${id.slice(0, 6)}`);
  await other.shows("cat draft.txt", ARMED);
  other.keys("1");
  expect(await first.shows(`Approved by ${owner}`, "│ uncommitted")).not.toMatch(/Run this command|ignored\.txt/);

  await second.reached;
  await server.stop("SIGKILL");
  await first.shows("reconnecting…");
  second.release();
  await cluster.serve();
  const texts = [];
  for (const ui of [first, other])
    texts.push(await ui.shows("Changed 1 file: made", READY, new RegExp(`${new URL(url).host}\n*$`)));
  expect(transcriptOf(texts[0])).toMatch(/│ after the restart\n\n● All done\./);
  expect(transcriptOf(texts[1])).toBe(transcriptOf(texts[0]));
  expect(existsSync(join(cwd, "made"))).toBe(false);
}, 120_000);

test("attaching to a long session shows its end, keeps its mode, and streams a reply once", async () => {
  const plane = await startTestPlane();
  onTestFinished(() => plane.stop());
  const { session, append } = await startJob(plane, { settings: { mode: "accept-edits" } });
  for (let batch = 0; batch < 5; batch++)
    await append(...Array.from({ length: 500 }, (_, n) => notice(`Event ${batch * 500 + n}.`)));
  const ui = openUi(ownMachine({ AGENT_TOKEN: ADMIN_TOKEN }), `attach ${session} --remote ${plane.url}`);
  expect(await ui.shows("Event 2499.", `agent logs --remote ${plane.url}`, "accept-edits")).not.toContain(
    "Event 2000.",
  );

  const paragraphs = Array.from({ length: 40 }, (_, n) => `Paragraph ${n}.\n\n`);
  await append(said(2), ...paragraphs.map((text) => ({ type: "text_delta", text }) as const));
  await ui.shows("● Paragraph 0.", "Paragraph 39.");
  await append({ ...said(2), text: `${paragraphs.join("")}The end.` } as any);
  expect((await ui.shows("The end.")).match(/Paragraph \d+\./g)).toEqual(paragraphs.map((text) => text.trim()));
});
