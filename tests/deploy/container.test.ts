import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { readSecretFiles } from "../../cli/daemons/secret-files.ts";
import { connectEngine } from "../../runner/engine/connect.ts";
import { ensureToolboxImage, findToolboxImage } from "../../runner/images/provide.ts";
import { shippedFile } from "../../runner/installation.ts";
import { pushImages } from "../../scripts/images/build.ts";
import { eachImage } from "../../scripts/images/record.ts";
import { importBusybox, quiet, registryWithImage, removeAfterwards, temporaryFolder } from "../images/fixtures.ts";
import { writeFiles } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { available } from "../support/programs.ts";
import { freePort } from "../support/server-process.ts";

describe("NAME_FILE", () => {
  function fileOf(content: string) {
    const folder = temporaryFolder();
    writeFiles(folder, { secret: content });
    return join(folder, "secret");
  }

  test("gives NAME its value, however the file was saved", () => {
    const env = { AGENT_RUNNER_TOKEN_FILE: fileOf("\ufeffthe-token\r\n\r\n") };
    readSecretFiles(env);
    expect(env).toEqual({ AGENT_RUNNER_TOKEN: "the-token" });
  });

  test("is refused beside NAME, and if it is empty, missing or too large", () => {
    const read = (env: NodeJS.ProcessEnv) => () => readSecretFiles(env);
    expect(read({ DATABASE_URL: "a", DATABASE_URL_FILE: fileOf("b") })).toThrow(/both set/);
    expect(read({ DATABASE_URL_FILE: fileOf("\n") })).toThrow(/DATABASE_URL_FILE names .* it is empty/);
    expect(read({ DATABASE_URL_FILE: `${fileOf("")}-missing` })).toThrow(/no such file/);
    expect(read({ DATABASE_URL_FILE: fileOf("x".repeat(65_537)) })).toThrow(/64 KiB/);
  });
});

test("a runner with no engine is alive, and not ready", async () => {
  const cluster = new Cluster();
  onTestFinished(() => cluster.close());
  await cluster.serve();
  const [stranded, working] = [await freePort(), await freePort()];
  const env = { AGENT_METRICS_PORT: `${stranded}`, DOCKER_HOST: `unix://${temporaryFolder()}/none` };
  await Promise.all([
    cluster.runners.start(["runner", "--remote", cluster.url], { env }).printed(/taking no jobs/),
    cluster.addRunner({ AGENT_METRICS_PORT: `${working}` }),
  ]);
  const status = async (port: number, path: string) => (await fetch(`http://127.0.0.1:${port}${path}`)).status;
  expect(await status(stranded, "/healthz")).toBe(200);
  expect(await status(stranded, "/readyz")).toBe(503);
  expect(await status(working, "/readyz")).toBe(200);
});

test.skipIf(!available("docker-registry"))(
  "a pushed image is recorded by a digest that a runner can pull",
  async () => {
    const docker = await connectEngine();
    const { address } = await registryWithImage(docker);
    const name = await importBusybox(docker);
    const { Id } = await docker.getImage(name).inspect();
    removeAfterwards(docker, Id);
    const pushed = await pushImages(docker, await eachImage(async () => Id), `${address}/drydock`, "1", quiet);
    expect(pushed.runner).toMatch(new RegExp(`^${address}/drydock/runner@sha256:[0-9a-f]{64}$`));

    await docker.getImage(Id).remove({ force: true });
    vi.stubEnv("AGENT_TOOLBOX_IMAGE", pushed.toolbox);
    onTestFinished(() => void vi.unstubAllEnvs());
    expect(await findToolboxImage(docker)).toBeUndefined();
    expect(await ensureToolboxImage(docker, quiet)).toBe(Id);
  },
);

test.skipIf(!available("actionlint"))("the release workflow passes actionlint", () => {
  expect(execFileSync("actionlint", [shippedFile(".github/workflows/release.yml")], { encoding: "utf8" })).toBe("");
});
