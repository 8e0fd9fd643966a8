import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { ensureDefaultImage, ensureToolboxImage } from "../../runner/images/provide.ts";
import { available } from "../support/programs.ts";
import { importBusybox, outputOf, quiet } from "./fixtures.ts";

const docker = await connectEngine();
const sandbox = await ensureDefaultImage(docker, quiet);

describe("the toolbox's runtime", () => {
  const volume = `drydock-test-${randomUUID()}`;
  beforeAll(async () => {
    await outputOf(docker, await ensureToolboxImage(docker, quiet), [], {
      HostConfig: { Binds: [`${volume}:/.drydock`] },
    });
  });
  afterAll(() => docker.getVolume(volume).remove());

  const inside = (image: string, script: string, ...Env: string[]) =>
    outputOf(docker, image, ["/bin/sh", "-ec", `cd /tmp; ${script}`], {
      User: "4321:4321",
      Env: ["PATH=/.drydock/bin:/bin", "HOME=/tmp", "GIT_PAGER=", ...Env],
      HostConfig: {
        Binds: [`${volume}:/.drydock:ro`],
        ReadonlyRootfs: true,
        Tmpfs: { "/tmp": "mode=1777" },
        CapDrop: ["ALL"],
      },
    });

  test.skipIf(!available("busybox"))("runs in BusyBox as a user that the image does not know", async () => {
    const script = `
      git init -q --template= -b main origin && cd origin
      node -e 'fs.writeFileSync("uid", "uid " + process.getuid())'
      git add uid && git -c user.name=Test -c user.email=test@example.com commit -qm First
      git gc -q && git clone -q --template= --no-local . ../copy
      rg --color never --no-line-number --no-filename uid ../copy`;
    expect(await inside(await importBusybox(docker), script)).toBe("uid 4321");
  });

  test("loads only its own libraries, whatever the image's LD_LIBRARY_PATH", async () => {
    const script = `node -p 'fs.readFileSync("/proc/self/maps", "utf8")'`;
    const maps = await inside(sandbox, script, "LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu:/usr/lib/aarch64-linux-gnu");
    const folders = new Set(maps.match(/\/\S+(?=\/\S+\.so)/g));
    expect([...folders]).toEqual(["/.drydock/lib"]);
  });
});

test("the default sandbox builds C, Python and Node projects as a plain user", async () => {
  const script = `
    echo "$(id -u) $(whoami) $PWD"
    hash git rg curl ps npx && test -s /etc/ssl/certs/ca-certificates.crt
    printf '#include <stdio.h>\\nint main(void) { puts("C"); }' >hello.c && make -s hello && ./hello
    python -m venv env && env/bin/python -c 'import pip; print("Python")'
    echo '{"scripts": {"test": "node -p 6*7"}}' >package.json && npm test --silent`;
  const output = await outputOf(docker, sandbox, ["bash", "-ec", script], {
    Env: ["NO_COLOR=1", "npm_config_progress=false"],
  });
  expect(output.split("\n")).toEqual(["1000 agent /workspace", "C", "Python", "42"]);
});
