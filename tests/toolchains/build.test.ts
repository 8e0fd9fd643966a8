import { once } from "node:events";
import { chmodSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { importBusybox } from "../images/fixtures.ts";
import { commitAll, Machine, writeFiles } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { scriptedModel } from "../support/model.ts";
import { available } from "../support/programs.ts";
import { answer, bash, ofType } from "../support/scenario.ts";
import { testCa, testCertificate } from "../support/tls.ts";

const docker = await connectEngine();
// The model runs its prompt, and a follow-up.
const runPrompt = ({ messages }) => bash(`${messages.at(-1)!.content}`);
const model = await scriptedModel([runPrompt, answer(), runPrompt, answer()]);
const machine = new Machine(model.env);
const offline = { presets: [], unlisted: "deny" };
const policy = { egress: offline, images: ["**"] };

const builtBy = (home: string) =>
  docker.listImages({ filters: { label: ["drydock.project", `drydock.home=${home}`] } });
const busybox = (changes: string[] = []) =>
  importBusybox(docker, undefined, {
    links: ["sh", "cat", "sleep", "yes", "head"].map((name) => `bin/${name}`),
    changes,
  });

async function exec(cwd: string, command = "true", ...args: string[]) {
  const run = await machine.run(["exec", "--auto", "--json", ...args, command], { cwd });
  const progress = ofType(run.events, "progress").map(({ text }) => text);
  const output = ofType(run.events, "tool_result")[0]?.output.trim();
  const { error } = ofType(run.events, "run_finished")[0];
  return { ...run, progress, output, error, pinned: ofType(run.events, "image_pinned")[0] };
}

const building = (Dockerfile: string, more = {}) => ({
  ".agent/config.yaml": "build: Dockerfile\n",
  Dockerfile,
  ...more,
});

beforeAll(() => {
  machine.env.NODE_EXTRA_CA_CERTS = join(machine.root, "ca.pem");
  writeFileSync(machine.env.NODE_EXTRA_CA_CERTS, testCa);
  machine.configure({ policy });
});

afterAll(async () => {
  await machine.run(["stop"]);
  await machine.run(["prune", "--all"]);
  await Promise.all([machine.close(), model.close()]);
});

test("a Dockerfile's steps give what Docker's would", async () => {
  const cwd = machine.project(
    building(
      `FROM drydock/sandbox AS tools
USER root
RUN mkdir -p /out/deep && echo made >/out/deep/a && ln /out/deep/a /out/b && ln -s deep /out/link && touch /left-behind
FROM drydock/sandbox
USER root
COPY --from=tools /out /opt/tools
COPY --from=tools /out/link /opt/followed
COPY root/ /
COPY --chown=agent --chmod=640 *.txt /opt/texts/
COPY one.txt /opt/renamed
COPY one.txt /opt
COPY one.txt /tmp/
COPY <<END /opt/inline
in $LANG
END
ENV PATH=/opt/bin:$PATH
USER agent
WORKDIR /opt/work
RUN cp /tmp/one.txt . && echo "$(id -u) $HOME" >who; sleep 1000 &
`,
      { "one.txt": "1\n", "two.txt": "2\n", ".dockerignore": "two.txt\n", "root/bin/greet": "#!/bin/sh\necho hello\n" },
    ),
    { commit: false },
  );
  chmodSync(join(cwd, "root/bin/greet"), 0o755);
  symlinkSync("/etc/hostname", join(cwd, "root/link"));
  commitAll(cwd);
  const { output, error, progress } = await exec(
    cwd,
    "cd /opt; greet; cat tools/b followed/a renamed one.txt inline work/who; stat -c '%n %U %a' texts/*; readlink /bin /link; ls /left-behind 2>&-; echo $PATH | cut -c-8",
  );
  expect(error).toBeUndefined();
  expect(output.split("\n")).toEqual([
    "hello",
    "made",
    "made",
    "1",
    "1",
    "in C.UTF-8",
    "1000 /home/agent",
    "texts/one.txt agent 640",
    "usr/bin",
    "/etc/hostname",
    "/opt/bin",
  ]);
  expect(progress).toContain("Step 2/11: Dockerfile:6, COPY --from=tools /out /opt/tools");
});

test("a step has only the proxy, with no credential, and the image keeps nothing of it", async () => {
  const keys: unknown[] = [];
  const server = createServer(testCertificate("127.0.0.2"), ({ headers }, response) => {
    keys.push([headers["x-key"], headers.authorization]);
    response.end("downloaded");
  });
  await once(server.listen(0, "127.0.0.2"), "listening");
  onTestFinished(() => void server.close());
  const { port } = server.address() as any;
  const url = `https://127.0.0.2:${port}`;
  const credentials = [{ secret: "KEY", host: "127.0.0.2", ports: [port] }];
  const registries = [{ kind: "npm", url: `${url}/open`, secret: "KEY" }];
  machine.configure({ policy: { egress: { ...offline, credentials, registries } } });
  onTestFinished(() => machine.configure({ policy }));
  expect((await machine.run(["secrets", "set", "KEY"], { input: "canary-5f0b7d1c" })).code).toBe(0);

  const cwd = machine.project(
    building(`FROM drydock/sandbox
USER root
RUN curl -fsS -H "x-key: [$KEY]" ${url}/open/a >/got && ! curl -fsS ${url}/closed && ! curl -sS --noproxy '*' ${url}/open/direct \\
 && ls /sys/class/net >>/got && /usr/lib/apt/apt-helper download-file ${url}/open/b /by-apt && npm config get registry >>/got
`),
  );
  const { output, error, events, pinned } = await exec(cwd, "cat /got /by-apt");
  expect([error, output]).toEqual([undefined, expect.stringMatching(`^downloadedlo\n${url}/open/?\ndownloaded$`)]);
  expect(keys).toEqual([
    ["[]", undefined],
    [undefined, undefined],
  ]);
  expect(ofType(events, "egress").map(({ path, allowed }) => `${path} ${allowed}`)).toEqual([
    "/open/a true",
    "/closed false",
    "/open/b true",
  ]);

  const image = docker.getImage(pinned.digest);
  expect(JSON.stringify([await image.inspect(), await image.history()])).not.toMatch(/3128|bundle\.pem|canary/);
  const container = await docker.createContainer({
    Image: pinned.digest,
    Cmd: ["find", "/tmp", "/sandbox", "-type", "f"],
    NetworkDisabled: true,
    Tty: true,
  });
  onTestFinished(() => container.remove());
  await container.start();
  expect([await container.wait(), `${await container.logs({ stdout: true })}`]).toEqual([
    expect.objectContaining({ StatusCode: 0 }),
    expect.not.stringMatching(/drydock-egress|\.m2|npmrc/),
  ]);
});

describe.skipIf(!available("busybox"))("on a small base", () => {
  test("it is built once for each content, is pinned, and belongs to its project", async () => {
    const base = await busybox();
    const Dockerfile = `FROM ${base}\nCOPY used /used\nRUN cat /proc/sys/kernel/random/uuid >/stamp\n`;
    const cwd = machine.project(building(Dockerfile, { used: "1\n", unused: "1\n" }));
    const [first, twin] = await Promise.all([exec(cwd, "cat /stamp"), exec(cwd, "cat /stamp")]);
    expect([first.error, twin.error]).toEqual([undefined, undefined]);
    expect(first.output).toMatch(/^[0-9a-f-]{36}$/);
    expect(twin.output).toBe(first.output);
    expect(first.pinned).toMatchObject({ image: "Dockerfile", built: { bases: [{ image: base }] } });

    writeFiles(cwd, { unused: "2\n", Dockerfile: `# A comment.\n${Dockerfile}` });
    expect(await exec(cwd, "cat /stamp")).toMatchObject({ output: first.output, progress: [] });
    writeFiles(cwd, { used: "2\n" });
    expect((await exec(cwd, "cat /used")).output).toBe("2");

    const other = machine.project(building(Dockerfile, { used: "1\n" }));
    expect((await exec(other, "cat /stamp")).output).toMatch(new RegExp(`^(?!${first.output})[0-9a-f-]{36}$`));
    const [tag] = (await docker.getImage(first.pinned.digest).inspect()).RepoTags;
    machine.configure({ policy: { ...policy, images: ["**", first.pinned.digest] } });
    onTestFinished(() => machine.configure({ policy }));
    for (const line of [`FROM ${tag}`, `FROM ${base}\nCOPY --from=${first.pinned.digest} /stamp /`]) {
      writeFiles(other, { Dockerfile: line });
      expect((await exec(other)).error).toContain("was built for a project");
    }
    expect((await exec(other, "true", "--image", first.pinned.digest.slice(7, 19))).error).toContain(
      "was built for a project",
    );
  });

  test("a dev container gives its image, variables and set-up, and a later run keeps them", async () => {
    const json = `\ufeff// For editors too.\r\n{ "image": "${await busybox(["ENV OWN=base"])}", "runArgs": ["--privileged"],
      "containerEnv": { "SEEN": "\${containerEnv:OWN} \${localEnv:HOME}." }, "postCreateCommand": "echo $SEEN >~/made", }`;
    const cwd = machine.project({ ".agent/config.yaml": "build: .devcontainer.json", ".devcontainer.json": json });
    const { output, progress, result, pinned } = await exec(cwd, "cat ~/made");
    expect(output).toBe("base .");
    expect(progress).toContain("These keys of .devcontainer.json are ignored: runArgs");

    writeFiles(cwd, { ".devcontainer.json": "{" });
    machine.configure({ policy: { egress: offline, images: [] } });
    onTestFinished(() => machine.configure({ policy }));
    const later = await exec(cwd, "true", "--session", result.session_id);
    expect(later.error).toContain(`The image ${pinned.built.bases[0].image} (`);
    expect((await exec(cwd)).error).toContain(".devcontainer.json:1 is not valid JSON");
    writeFiles(cwd, { ".devcontainer.json": json });
    expect((await exec(cwd)).error).toContain("is not allowed by policy.images");
  });

  test("a failure names its step and leaves nothing behind, at each limit too", async () => {
    const base = await busybox();
    machine.configure({ policy, sandbox: { disk_mib: 16, output_mib: 1 } });
    onTestFinished(() => machine.configure({ policy }));
    const before = await builtBy(machine.home);
    const failureOf = async (steps: string, seconds = 600) => {
      const config = { ".agent/config.yaml": JSON.stringify({ build: { file: "Dockerfile", seconds } }) };
      const files = {
        ...config,
        ".gitignore": ".env\n",
        ".env": "KEY=1",
        Dockerfile: `FROM ${base} AS a\nFROM a\n${steps}`,
      };
      return (await exec(machine.project(building("", files)))).error;
    };
    expect(await failureOf("RUN echo out; echo complaint >&2; exit 3")).toMatch(
      /^The build failed at Dockerfile:3, RUN echo out.*: it exited with code 3\.\nIts output ended with:\n.* {4}complaint\n/s,
    );
    expect(await failureOf("COPY .env /")).toContain(".env is not in the context");
    expect(await failureOf("RUN yes")).toContain("printed more than 1 MiB");
    expect(await failureOf("RUN yes | head -c 20000000 >/big")).toContain("wrote more than 16 MiB");
    expect(await failureOf("RUN sleep 1000", 2)).toContain("took more than 2 s");
    expect(await builtBy(machine.home)).toEqual(before);
    const containers = await docker.listContainers({ all: true, filters: { ancestor: [base] } });
    expect(containers).toEqual([]);
  });

  test("a runner builds what a client sends, keeps a project's last five images, and prunes them", async () => {
    const cluster = new Cluster(model.env);
    onTestFinished(() => cluster.close());
    cluster.server.configure({ policy });
    await cluster.serve();
    const runner = await cluster.addRunner();
    const base = await busybox();
    const cwd = cluster.user.project();
    for (const round of [1, 2, 3, 4, 5, 6, 7]) {
      writeFiles(cwd, building(`FROM ${base}\nENV ROUND=${round}`));
      const { events } = await cluster.run(["exec", "--auto", "--json", "echo $ROUND"], { cwd });
      expect(ofType(events, "tool_result")[0].output.trim()).toBe(`${round}`);
    }
    await runner.stop();
    expect(await builtBy(cluster.runners.home)).toHaveLength(5);
    expect((await cluster.runners.run(["prune", "--all"])).stdout).toContain("Removed 5 built images");
    expect(await builtBy(cluster.runners.home)).toEqual([]);
  });

  test("a fetched repository is built from its own config", async () => {
    const repository = machine.project(building(`FROM ${await busybox()}\nCOPY note /note`, { note: "fetched\n" }));
    expect((await exec(machine.root, "cat /note", "--repo", `file://${repository}`)).output).toBe("fetched");
  });
});
