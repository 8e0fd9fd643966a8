import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { GetObjectCommand, ListObjectsV2Command, S3Client } from "@aws-sdk/client-s3";
import { expect, onTestFinished, test } from "vitest";
import { git, type Machine, writeFiles } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { hasMinio, type Minio, startMinio } from "../support/minio.ts";
import { otlpReceiver } from "../support/otlp.ts";
import { hasPostgres, query, startPostgres } from "../support/postgres.ts";
import { answer, bash, call, ofType, ownMachine, script } from "../support/scenario.ts";
import { testCa, testCertificate } from "../support/tls.ts";

const newCanary = () => `cnry/${randomBytes(15).toString("hex")}+"=&?>~`;

/** Written apart from the redactor's own list, so that a gap in one is not a gap in both. */
function spellings(value: string): string[] {
  const shifted = [0, 1, 2].map((skip) => btoa(value.slice(skip, skip + 30)));
  const hex = Buffer.from(value).toString("hex");
  // The first is the part that no URL or JSON encoder changes.
  return [value.match(/[0-9a-f-]{30,}/)![0], ...shifted, ...shifted.map(encodeURIComponent), hex];
}

type Places = Record<string, string | Buffer>;
const holders = (places: Places, value: string) =>
  Object.keys(places).filter((name) => spellings(value).some((form) => places[name].includes(form)));

function filesUnder(label: string, root: string): Places {
  const paths = readdirSync(root, { recursive: true, encoding: "utf8" });
  const files = paths.filter((path) => statSync(join(root, path), { throwIfNoEntry: false })?.isFile());
  return Object.fromEntries(files.map((path) => [`${label}:${path}`, readFileSync(join(root, path))]));
}

async function objectsIn({ env, bucket: Bucket }: Minio): Promise<Places> {
  const credentials = { accessKeyId: env.AWS_ACCESS_KEY_ID, secretAccessKey: env.AWS_SECRET_ACCESS_KEY };
  const s3 = new S3Client({
    endpoint: env.AWS_ENDPOINT_URL,
    region: env.AWS_REGION,
    credentials,
    forcePathStyle: true,
  });
  const places: Places = {};
  for (const { Key } of (await s3.send(new ListObjectsV2Command({ Bucket }))).Contents!) {
    const { Body } = await s3.send(new GetObjectCommand({ Bucket, Key }));
    places[`s3:${Key}`] = Buffer.from(await Body!.transformToByteArray());
  }
  return places;
}

/** A git pack is compressed, so its objects are searched as git prints them. */
function unpacked(places: Places, machine: Machine): Places {
  const cwd = machine.project({}, { commit: false });
  git(cwd, "init", "-q");
  for (const bytes of Object.values(places).map((content) => Buffer.from(content))) {
    if (bytes.toString("latin1", 0, 4) === "PACK") execFileSync("git", ["unpack-objects", "-q"], { cwd, input: bytes });
  }
  return { ...places, "git objects": git(cwd, "cat-file", "--batch-all-objects", "--batch") };
}

/** Answers only the bearer of `secret`, and repeats what it was sent in every way that it knows. */
async function echoServer(secret: string) {
  const statuses: number[] = [];
  const server = createServer(await testCertificate("127.0.0.2"), ({ headers, url }, response) => {
    const login = atob(/^Basic (.*)/.exec(headers.authorization ?? "")?.[1] ?? "");
    const token = login.split(":")[1] ?? headers.authorization?.replace("Bearer ", "") ?? "";
    const status = token === secret ? 200 : 401;
    statuses.push(status);
    const echo = [token, btoa(token), btoa(`a${token}`), encodeURIComponent(token), JSON.stringify(headers)].join("\n");
    response.writeHead(status, { "x-echo": token, ...(url === "/gzip" && { "content-encoding": "gzip" }) });
    if (url === "/gzip") response.write(gzipSync(echo));
    else for (const character of echo) response.write(character);
    response.end();
  });
  await once(server.listen(0, "127.0.0.2"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const { port } = server.address() as AddressInfo;
  const rule = { host: "127.0.0.2", ports: [port] };
  const egress = { allow: [rule], credentials: [{ secret: "CANARY", ...rule }] };
  return { statuses, url: `https://127.0.0.2:${port}`, policy: { egress } };
}

/** `planted` is no secret, and goes wherever a secret could: each search must find it. */
async function scene() {
  const [canary, planted] = [newCanary(), newCanary()];
  const site = await echoServer(canary);
  const model = await script(
    bash(`curl -sSi -H "Authorization: Bearer $CANARY" ${site.url}/plain ${site.url}/gzip | tee echoed
      curl -sSi -u "me:$CANARY" ${site.url}/basic | tee -a echoed; seq 100000; cat echoed`),
    // A provider knows its own key, and this one has somehow learned the canary.
    ({ headers }) => ({
      text: `I hold ${headers.authorization} and ${canary}.`,
      calls: [
        { name: "write", arguments: { path: "told", content: `${headers.authorization} ${canary} ${btoa(canary)}` } },
        { name: canary, arguments: {} },
        { name: planted, arguments: {} },
      ],
    }),
    bash(`cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline > /tmp/seen 2>/dev/null
      find /sandbox /tmp /dev/shm /etc/host* -type f ! -name 'seen*' -exec cat {} + >> /tmp/seen; cp /tmp/seen seen`),
    answer(`It was ${encodeURIComponent(canary)}.`),
  );
  const key = model.env.OPENAI_API_KEY;
  const traces = await otlpReceiver();
  onTestFinished(() => traces.close());

  return {
    canary,
    key,
    traces,
    config: {
      model: "team/scripted",
      providers: { team: { base_url: model.url, api_key_secret: "TEAM_KEY" } },
      policy: site.policy,
    },
    files: { "README.md": `${planted}\n` },
    prompt: `Use ${canary} or ${btoa(canary)}, not ${key}, nor ${planted}.`,
    trustTestCa(machine: Machine) {
      writeFiles(machine.root, { "ca.pem": testCa });
      machine.env.NODE_EXTRA_CA_CERTS = join(machine.root, "ca.pem");
    },
    async search(places: Places, mustHoldPlanted: RegExp[]) {
      expect(site.statuses).toEqual([200, 200, 200]);
      expect(model.toolResults()[0]).toContain(`x-echo: ${"*".repeat(canary.length)}`);
      expect(places.sandbox.toString()).toMatch(/CANARY=drydock_placeholder_/);
      expect(places.sandbox.toString()).toContain("Bearer [redacted:model_key] [redacted:CANARY] [redacted:CANARY]");
      await traces.waitFor(({ name }) => name === "invoke_agent");
      const requests = JSON.stringify(model.requests.map(({ headers, ...body }) => body));
      const all = { ...places, requests, spans: JSON.stringify(traces.spans) };

      expect({ canary: holders(all, canary), key: holders(all, key) }).toEqual({ canary: [], key: [] });
      for (const place of [/^sandbox$/, /^requests$/, /^spans$/, /^git objects$/, /^output$/, ...mustHoldPlanted]) {
        expect(holders(all, planted)).toContainEqual(expect.stringMatching(place));
      }
    },
  };
}

test("the search finds a value in each of its forms", () => {
  const value = newCanary();
  const encoded = ["", "a", "ab"].map((before) => Buffer.from(before + value).toString("base64"));
  const forms = [value, encodeURIComponent(value), JSON.stringify(value), ...encoded];
  expect(holders({ ...forms, none: newCanary() } as any, value)).toEqual(Object.keys(forms));
});

test.skipIf(!hasPostgres || !hasMinio)("a secret that is used and echoed is found nowhere on a cluster", async () => {
  const { canary, key, traces, config, files, prompt, trustTestCa, search } = await scene();
  const [postgres, minio] = await Promise.all([startPostgres(["fsync=off"]), startMinio()]);
  const stores = { DATABASE_URL: postgres.url, AGENT_S3_BUCKET: minio.bucket, ...minio.env };
  const cluster = new Cluster({ ...stores, ...traces.env }, traces.env);
  onTestFinished(() => cluster.close().then(() => Promise.all([postgres.stop(), minio.stop()])) as Promise<any>);
  cluster.server.configure(config);
  trustTestCa(cluster.runners);
  const [server, runner] = [await cluster.serve(), await cluster.addRunner()];
  const remote = ["--remote", cluster.url];
  await cluster.user.run(["secrets", "set", "CANARY", ...remote], { input: canary });
  await cluster.user.run(["secrets", "set", "TEAM_KEY", "--model-key", ...remote], { input: key });

  const cwd = cluster.user.project(files);
  const run = await cluster.run(["exec", "--auto", "--json", prompt], { cwd, env: traces.env });
  expect(run.result).toMatchObject({ status: "finished", final_text: "It was [redacted:CANARY]." });
  expect((await cluster.run(["sessions", "--json"])).result.title).toMatch(/^Use \[redacted:CANARY\] or \[redacted/);
  await cluster.run(["artifacts", run.result.session_id, run.result.artifacts[0].name, "-o", "patch"]);
  git(cwd, "apply", "--whitespace=nowarn", join(cluster.user.root, "patch"));
  await runner.stop();
  await server.stop();

  await query(postgres.url, "checkpoint");
  const [{ data_directory }] = await query(postgres.url, "show data_directory");
  await search(
    {
      sandbox: readFileSync(join(cwd, "seen")),
      dump: execFileSync("pg_dump", [postgres.url], { maxBuffer: 1e9 }),
      ...filesUnder("postgres", data_directory),
      ...unpacked(await objectsIn(minio), cluster.user),
      ...filesUnder("server", cluster.server.home),
      ...filesUnder("runner", cluster.runners.home),
      ...filesUnder("user", cluster.user.home),
      logs: [server, runner].map(({ stdout, stderr }) => stdout + stderr).join(""),
      output: run.stdout + run.stderr,
    },
    [/^dump$/, /^postgres:base/, /^postgres:pg_wal/, /^s3:/],
  );
  expect(runner.stderr).toContain("job ended");
});

test("a secret that is used and echoed is found nowhere on a laptop", async () => {
  const { canary, key, traces, config, files, prompt, trustTestCa, search } = await scene();
  const machine = ownMachine(traces.env);
  machine.configure(config);
  trustTestCa(machine);
  await machine.run(["secrets", "set", "CANARY"], { input: `${canary}\r\n` });
  await machine.run(["secrets", "set", "TEAM_KEY", "--model-key"], { input: key });

  const cwd = machine.project(files);
  const run = await machine.run(["exec", "--auto", "--json", prompt], { cwd });
  expect(run.code).toBe(0);
  await machine.run(["stop"]);
  const artifacts = unpacked(filesUnder("artifacts", join(machine.home, "local/artifacts")), machine);
  const [sandbox, output] = [readFileSync(join(cwd, "seen")), run.stdout + run.stderr];
  await search({ ...filesUnder("home", machine.home), ...filesUnder("project", cwd), ...artifacts, sandbox, output }, [
    /^home:local\/drydock\.db/,
    /^artifacts:/,
  ]);
});

test("a secret that the user keeps in a tracked file is hidden from the model, and stays in the files", async () => {
  const canary = newCanary();
  const model = await script(call("read", { path: "AGENTS.md" }), bash("cp AGENTS.md copy"), answer());
  const machine = ownMachine(model.env);
  machine.configure({ policy: { egress: { credentials: [{ secret: "CANARY", host: "api.test" }] } } });
  await machine.run(["secrets", "set", "CANARY"], { input: canary });
  const cwd = machine.project({ "AGENTS.md": `The token is ${canary}\n` });
  const { stdout, events } = await machine.run(["exec", "--auto", "--json", "Go."], { cwd });

  expect(ofType(events, "prompt")[0].grounding.instructions[0].text).toBe("The token is [redacted:CANARY]");
  expect(model.toolResults()[0]).toContain("The token is [redacted:CANARY]");
  const patch = (await machine.run(["diff"])).stdout;
  const places = { stdout, requests: JSON.stringify(model.requests), patch, copy: readFileSync(join(cwd, "copy")) };
  expect(holders(places, canary)).toEqual(["patch", "copy"]);
});
