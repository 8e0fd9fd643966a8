import { join } from "node:path";
import Docker from "dockerode";
import { expect, test } from "vitest";
import { diskUsage } from "../../runner/engine/disk-usage.ts";
import { serve, temporaryFolder } from "./fixtures.ts";

test("an engine that measures for somebody else is waited for, and no other failure is", async () => {
  const busy = { message: "a disk usage operation is already running" };
  const answers = [busy, busy, { Volumes: [] }, { message: "the disk is gone" }, { Volumes: [] }];
  const socketPath = join(temporaryFolder(), "engine.sock");
  await serve((_request, response) => {
    const answer = answers.shift()!;
    response.writeHead("message" in answer ? 500 : 200).end(JSON.stringify(answer));
  }, socketPath);
  const docker = new Docker({ socketPath, host: undefined });
  expect(await diskUsage(docker)).toEqual({ Volumes: [] });
  await expect(diskUsage(docker)).rejects.toThrow("the disk is gone");
});
