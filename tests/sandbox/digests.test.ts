import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, describe, expect, test, vi } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { engineMessages } from "../../runner/engine/progress.ts";
import {
  closedAddress,
  importBusybox,
  quiet,
  registryWithImage,
  removeAfterwards,
  temporaryFolder,
} from "../images/fixtures.ts";
import { available } from "../support/programs.ts";
import { openIn, resourcesOf, testSandboxes } from "../support/sandbox.ts";

const docker = await connectEngine();
const { home, sandboxes, dispose } = testSandboxes();
afterAll(dispose);
const resolve = (reference: string | null) => sandboxes.resolveImage(reference, quiet, new AbortController().signal);

test("a missing engine is an error of each use, until there is one", async () => {
  vi.stubEnv("DOCKER_HOST", `unix://${temporaryFolder()}/absent`);
  await expect(resolve(null).finally(vi.unstubAllEnvs)).rejects.toThrow(/No container engine answers.*Start it/);
  expect(await resolve(null)).toMatch(/sha256:[0-9a-f]{64}$/);
});

test("an image that cannot be had is named, and leaves nothing", async () => {
  const unknown = `${await closedAddress()}/absent:1`;
  await expect(resolve(unknown)).rejects.toThrow(`${unknown} could not be pulled`);
  await expect(resolve(`${await closedAddress()}/Upper`)).rejects.toMatchObject({ kind: "invalid" });
  for (const name of ["", "a b", "../containers/x", "x?all=1"]) await expect(resolve(name)).rejects.toThrow("name:tag");
  await expect(openIn(sandboxes, { digest: `sha256:${"0".repeat(64)}` })).rejects.toThrow("cannot be pulled");
  expect(await resourcesOf(home)).toEqual({ containers: [], volumes: [] });
});

describe.skipIf(!available("docker-registry") || !available("busybox"))("with a registry", () => {
  test("a pull that fails midway gives the pull's own error", async () => {
    const { reference, folder } = await registryWithImage(docker);
    const blobs = readdirSync(folder, { recursive: true }).map((name) => join(folder, String(name)));
    for (const blob of blobs) if (statSync(blob).size > 100_000) writeFileSync(blob, "cut short");
    await expect(resolve(reference)).rejects.toThrow(/could not be pulled: .*(verification|digest|size)/);
  });

  test("a tag that moves does not change a session's image", async () => {
    const { address, reference, id } = await registryWithImage(docker);
    removeAfterwards(docker, id);
    const session = await openIn(sandboxes, { image: reference });
    expect(session.digest).toMatch(new RegExp(`^${address}/busybox@sha256:[0-9a-f]{64}$`));
    const original = await session.sh("cat /unique");

    await importBusybox(docker, reference);
    for await (const _ of engineMessages(await docker.getImage(reference).push({ authconfig: {} as any })));
    const later = await openIn(sandboxes, { image: reference });
    expect(await later.sh("cat /unique")).not.toBe(original);

    await expect(session.sh("kill -KILL $PPID; sleep 600")).rejects.toThrow("new sandbox");
    expect(await session.sh("cat /unique")).toBe(original);

    // As on another runner, which has only the digest.
    await sandboxes.close();
    await docker.getImage(id).remove({ force: true });
    const elsewhere = testSandboxes();
    const resumed = openIn(elsewhere.sandboxes, { digest: session.digest }).then(({ sh }) => sh("cat /unique"));
    expect(await resumed.finally(elsewhere.dispose)).toBe(original);
  });
});
