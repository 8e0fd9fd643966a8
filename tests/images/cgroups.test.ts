import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { requireLimits } from "../../runner/engine/cgroups.ts";
import { createDockerSandboxes } from "../../runner/sandbox/docker/index.ts";
import { serve, temporaryFolder } from "./fixtures.ts";

afterEach(() => vi.unstubAllEnvs());

test("only the warnings about a sandbox's limits count", () => {
  for (const Warnings of [null, ["WARNING: No swap limit support", "WARNING: No kernel memory limit support"]])
    expect(() => requireLimits({ Warnings, PidsLimit: true })).not.toThrow();
  const podman = { Warnings: [], CgroupVersion: "2", Rootless: true, MemoryLimit: false, PidsLimit: true };
  expect(() => requireLimits(podman)).not.toThrow();
});

test.each([
  ["No memory limit support", { Warnings: ["WARNING: No memory limit support"] }],
  ["No cpu cfs quota support", { Warnings: ["WARNING: No cpu cfs quota support"] }],
  ["Running in rootless-mode without cgroups", { Warnings: ["WARNING: Running in rootless-mode without cgroups"] }],
  ["No pids limit support", { PidsLimit: false }],
  ["No memory limit support", { Warnings: [], CgroupVersion: "1", MemoryLimit: false }],
  ["Rootless on cgroup v1", { Warnings: [], CgroupVersion: "1", Rootless: true }],
])("an engine is refused until it is mended: %s", async (cause, lacking) => {
  const answers: Record<string, unknown> = {
    "/version": { ApiVersion: "1.41" },
    "/v1.41/_ping": "OK",
    "/v1.41/info": { NCPU: 2, ...lacking },
    "/v1.41/images/sha256:00/json": { Id: "sha256:00" },
    "/v1.41/containers/json": [],
    "/v1.41/images/json": [],
    "/v1.41/system/df": { Volumes: [] },
    "/v1.41/volumes": { Volumes: [] },
  };
  const socket = join(temporaryFolder(), "engine.sock");
  await serve(({ url }, response) => {
    const answer = answers[url!.split("?")[0]];
    response.writeHead(answer ? 200 : 404).end(JSON.stringify(answer ?? { message: `Unexpected: ${url}` }));
  }, socket);
  vi.stubEnv("DOCKER_HOST", `unix://${socket}`);
  const sandboxes = createDockerSandboxes({ home: temporaryFolder(), log: { warn: vi.fn() } as never });
  onTestFinished(() => sandboxes.close());

  const refusal = { kind: "invalid", message: expect.stringContaining(`(${cause}). Turn on the cpu, memory and pids`) };
  const { signal } = new AbortController();
  const spec = { digest: "sha256:00", signal } as never;
  await expect(sandboxes.open(spec)).rejects.toMatchObject(refusal);
  await expect(sandboxes.openService(spec, signal)).rejects.toMatchObject(refusal);
  await expect((await sandboxes.builder()).build(spec)).rejects.toMatchObject(refusal);
  await expect(sandboxes.prune({ mib: 0, days: 0 })).resolves.toEqual([]);
  await expect(sandboxes.check()).rejects.toMatchObject(refusal);
  answers["/v1.41/info"] = { NCPU: 2, PidsLimit: true };
  await expect(sandboxes.check()).resolves.toBeUndefined();
});
