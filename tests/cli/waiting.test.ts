import { expect, onTestFinished, test } from "vitest";
import { Cluster } from "../support/cluster.ts";
import { answer, script } from "../support/scenario.ts";

test("a run on a server with no runner says what it waits for", async () => {
  const cluster = new Cluster((await script(answer())).env);
  onTestFinished(() => cluster.close());
  await cluster.serve();
  const run = cluster.start(["ask", "Is anybody there?"]);
  await run.printed(/Waiting for a runner/);
  expect(await run.stop("SIGINT")).toBe(130);
});
