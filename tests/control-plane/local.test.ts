import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import Libsql from "libsql";
import { expect, it } from "vitest";
import { startPlane, temporaryHome } from "./databases.ts";
import { claim, finished, logOf, prompt, startJob, submit } from "./driver.ts";

const endpoint = { base_url: "http://127.0.0.1:9/v1", api_key: "canary-model-key" };
const operator = { model: "openai/mine", providers: { openai: endpoint } };
const startLocal = (home: string) => startPlane({ home, local: true, listen: { socketPath: join(home, "sock") } });

it("keeps a prompt's own settings sealed across a restart, until the run ends", async () => {
  const home = temporaryHome();
  const before = await startLocal(home);
  const { session, job } = await startJob(before, { operator });
  expect(job).toMatchObject({ model: "openai/mine", endpoint });
  await prompt(before, session);
  for (const path of readdirSync(home).map((name) => join(home, name))) {
    expect(statSync(path).mode & 0o077, path).toBe(0);
    if (statSync(path).isFile()) expect(readFileSync(path).includes(endpoint.api_key), path).toBe(false);
  }
  await before.close();

  const plane = await startLocal(home);
  const resumed = await claim(plane);
  expect(resumed.job).toMatchObject({ epoch: 2, model: "openai/mine", endpoint });
  await resumed.append(finished("failed"));
  await prompt(plane, session);
  expect((await claim(plane)).job).toMatchObject({ model: "openai/scripted", endpoint: null });
});

it("fails a run whose key is gone, and goes on to the next", async () => {
  const home = temporaryHome();
  const before = await startLocal(home);
  const sealed = await submit(before, { operator });
  await before.close();
  rmSync(join(home, "secrets.key"));

  const plane = await startLocal(home);
  const next = await submit(plane);
  expect((await claim(plane)).session).toBe(next);
  expect((await logOf(plane, sealed)).at(-1)).toMatchObject({
    status: "failed",
    error: expect.stringContaining("secrets.key"),
  });
});

it("refuses a SQLite file of a newer format", async () => {
  const home = temporaryHome();
  await (await startLocal(home)).close();
  const file = new Libsql(join(home, "drydock.db"));
  file.exec("insert into format values (999)");
  file.close();
  await expect(startLocal(home)).rejects.toThrow(/format 999.*Upgrade Drydock/);
});
