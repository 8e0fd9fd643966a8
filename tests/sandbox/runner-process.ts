// A runner with one open sandbox, for tests that kill it. It prints a line when the sandbox is ready.
import { z } from "zod";
import { SandboxLimits } from "../../protocol/settings.ts";
import { createDockerSandboxes } from "../../runner/sandbox/docker/index.ts";

const [home, digest] = process.argv.slice(2) as [string, string];
const sandbox = await createDockerSandboxes({ home, log: console, poolSize: 0 }).open({
  digest,
  limits: SandboxLimits.parse({}),
  volumeKey: "crashed",
  env: {},
  files: { "/sandbox/home/note": "from before the crash" },
  onProxyConnection: (connection) => connection.destroy(),
  signal: new AbortController().signal,
});
await sandbox.call("ping", undefined, z.void());
console.log("ready");
