import { join } from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { missingLimits } from "../../runner/engine/cgroups.ts";
import { connectDockerBackend } from "../../runner/sandbox/docker/backend.ts";
import { serve, temporaryFolder } from "./fixtures.ts";

afterEach(() => vi.unstubAllEnvs());

test("only the warnings about a sandbox's limits count", () => {
  for (const Warnings of [null, ["WARNING: No swap limit support", "WARNING: No kernel memory limit support"]])
    expect(missingLimits({ Warnings })).toBeUndefined();
  for (const line of ["No memory limit support", "Running in rootless-mode without cgroups"])
    expect(missingLimits({ Warnings: [`WARNING: ${line}`] })).toContain(`(${line})`);
});

test("an engine with no CPU controller is logged, and its refusal is lasting and says what to do", async () => {
  const answers: Record<string, unknown> = {
    "/version": { ApiVersion: "1.41" },
    "/v1.41/info": { NCPU: 2, Warnings: ["WARNING: No cpu cfs quota support"] },
    "/v1.41/containers/json": [],
    "/v1.41/volumes": { Volumes: [] },
  };
  const socket = join(temporaryFolder(), "engine.sock");
  await serve(({ url }, response) => {
    const answer = answers[url!.split("?")[0]];
    response.writeHead(answer ? 200 : 500).end(JSON.stringify(answer ?? { message: "NanoCPUs can not be set" }));
  }, socket);
  vi.stubEnv("DOCKER_HOST", `unix://${socket}`);
  const warn = vi.fn();
  const backend = await connectDockerBackend(temporaryFolder(), { warn } as never);
  onTestFinished(() => backend.close());
  expect(warn.mock.calls).toEqual([[{}, expect.stringContaining("No cpu cfs quota support")]]);
  await expect(
    backend.startService({ digest: "sha256:00" } as never, [], new AbortController().signal),
  ).rejects.toMatchObject({ kind: "invalid", message: expect.stringContaining("systemd must delegate") });
});
