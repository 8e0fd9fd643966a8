import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { join } from "node:path";
import { Worker } from "node:worker_threads";
import { MiB } from "../../protocol/limits.ts";
import { EgressPolicy } from "../../protocol/policy.ts";
import { openEgress } from "../../runner/egress/egress.ts";
import { shippedFile } from "../../runner/installation.ts";
import { PROXY_PORT } from "../../runner/sandbox/sandbox.ts";
import { Machine, writeFiles } from "../support/agent.ts";
import { scriptedModel } from "../support/model.ts";
import { testSandbox } from "../support/sandbox.ts";
import { bash } from "../support/scenario.ts";
import { testCa, testCertificate } from "../support/tls.ts";
import { succeeded, within } from "./checks.ts";
import { backgroundMemory } from "./memory.ts";
import { median, percentile, type Report } from "./report.ts";

const LARGE_MIB = Number(process.env.DOWNLOAD_MIB ?? 1024);
const ROUNDS = 3;
const CONNECTIONS = 100;
const KEY = `key-${randomBytes(20).toString("hex")}`;

/** Text has more places where a secret could begin than a compressed archive has. */
const blocks = {
  binary: new Uint8Array(randomBytes(MiB)),
  text: new Uint8Array(Buffer.from(randomBytes(MiB).toString("base64").slice(0, MiB))),
};

/** A credential covers every port of its host, so that one has a loopback address of its own. */
const servers = {
  "Plain HTTP": { scheme: "http", host: "127.0.0.1" },
  "Blind tunnel": { scheme: "https", host: "127.0.0.1" },
  "Opened TLS": { scheme: "https", host: "127.0.0.1" },
  "Credential host": { scheme: "https", host: "127.0.0.2", key: KEY },
};
type Route = keyof typeof servers;
type Urls = Record<Route, string>;
const routes = Object.keys(servers) as Route[];

function ruleFor(urls: Urls, route: Route) {
  const { hostname, port } = new URL(urls[route]);
  return { host: hostname, ports: [Number(port)], ...(route === "Opened TLS" && { methods: ["GET"] }) };
}

const policyFor = (urls: Urls) => ({
  allow: routes.map((route) => ruleFor(urls, route)),
  credentials: [{ ...ruleFor(urls, "Credential host"), secret: "KEY" }],
});

// A small list of authorities, since reading the public ones would be most of a connection's time.
const CURL = 'curl -fsS --no-sessionid --cacert "$NODE_EXTRA_CA_CERTS" -H "Connection: close"';
const PROXIED = `${CURL} --noproxy "" -H "x-key: $KEY"`;
const RELAYED = `${CURL} --noproxy "*" -H "x-key: ${KEY}" --connect-to ::127.0.0.1:${PROXY_PORT}`;

/** A real sandbox, whose pipe leads to the proxy, or to a relay that only copies bytes. */
async function openBench(urls: Urls) {
  const policy = EgressPolicy.parse(policyFor(urls));
  const approve = async () => "nobody" as const;
  const egress = await openEgress({ policy, secrets: { KEY }, approve, emit() {}, extraCa: [testCa] });
  let relayTo: URL | undefined;
  const { sh, close } = await testSandbox({
    env: egress.env,
    files: egress.files,
    onProxyConnection(connection) {
      if (!relayTo) return egress.accept(connection);
      const server = connect({ host: relayTo.hostname, port: Number(relayTo.port), noDelay: true });
      server.on("error", () => connection.destroy()).on("close", () => connection.resume());
      connection.pipe(server).pipe(connection);
    },
  });

  function curl(route: Route, relayed: boolean, rest: string) {
    relayTo = relayed ? new URL(urls[route]) : undefined;
    return sh(`${relayed ? RELAYED : PROXIED} ${rest}`);
  }

  /** The milliseconds that each download took, on a new connection. */
  async function download(route: Route, relayed: boolean, kind: string, mebibytes: number, times = 1) {
    const url = `"${urls[route]}/${kind}/${mebibytes}/[1-${times}]"`;
    const output = await curl(
      route,
      relayed,
      `-o /dev/null -w "%{num_connects} %{size_download} %{time_total}\\n" ${url}`,
    );
    const lines = output.trim().split("\n");
    assert.equal(lines.length, times);
    for (const line of lines) assert.ok(line.startsWith(`1 ${mebibytes * MiB} `), line);
    return lines.map((line) => Number(line.split(" ")[2]) * 1000);
  }

  async function checkContent(route: Route) {
    const expected = createHash("sha256").update(blocks.binary).update(blocks.binary).digest("hex");
    assert.match(await curl(route, false, `${urls[route]}/binary/2 | sha256sum`), new RegExp(expected));
  }

  return { sh, download, checkContent, close: () => close().then(egress.close) };
}
type Bench = Awaited<ReturnType<typeof openBench>>;

async function newConnections({ download }: Bench, route: Route, report: Report) {
  const [relayed, proxied]: number[][] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    relayed.push(...(await download(route, true, "binary", 0, CONNECTIONS)));
    proxied.push(...(await download(route, false, "binary", 0, CONNECTIONS)));
  }
  const bare = report.put("New connection and request, bare relay (ms)", route, median(relayed));
  const ours = report.put("New connection and request, proxy (ms)", route, median(proxied));
  report.atMost(`${route}: ms added to a new connection`, ours - bare, 3);
}

/** The pipe's raw speed, which has no TLS in it, is taken in turn with the route's. */
async function largeDownloads({ download }: Bench, route: Route, report: Report) {
  const ways: [string, Route, boolean, string][] = [
    ["the raw pipe", "Plain HTTP", true, "binary"],
    ["proxy", route, false, "binary"],
  ];
  if (route === "Credential host") ways.push(["proxy, text", route, false, "text"]);
  const times = ways.map((): number[] => []);
  for (let round = 0; round < ROUNDS; round++) {
    for (const [index, [, ...way]] of ways.entries()) times[index].push(...(await download(...way, LARGE_MIB)));
  }
  const [raw, ...ours] = ways.map(([name], index) =>
    report.put(`${LARGE_MIB} MiB download, ${name} (MiB/s)`, route, (LARGE_MIB * 1000) / median(times[index])),
  );
  report.atLeast(`${route}: half the pipe's raw speed, in MiB/s`, Math.min(...ours), raw / 2);
}

async function toolCalls({ sh, download }: Bench, route: Route, report: Report) {
  async function measure(when: string, enough: (calls: number) => boolean) {
    const times: number[] = [];
    while (!enough(times.length)) {
      const started = performance.now();
      assert.match(await sh("echo hello"), /hello/);
      times.push(performance.now() - started);
    }
    report.put(`Tool call ${when}, p50 (ms)`, route, median(times));
    return report.put(`Tool call ${when}, p99 (ms)`, route, percentile(times, 0.99));
  }
  await measure("at rest", (calls) => calls === 200);
  let over = false;
  const downloading = download(route, false, "binary", LARGE_MIB).finally(() => {
    over = true;
  });
  const [p99] = await Promise.all([measure("beside the download", () => over), downloading]);
  report.atMost(`${route}: no tool call stalls beside a download (p99, ms)`, p99, 100);
}

/** Through the built command, so that the memory is a real runner's alone. */
async function runnerMemory(urls: Urls, route: Route, report: Report) {
  const machine = new Machine();
  machine.env.NODE_EXTRA_CA_CERTS = join(machine.root, "ca.pem");
  writeFiles(machine.root, { "ca.pem": testCa });
  machine.configure({ policy: { egress: policyFor(urls) } });
  const peaks: number[] = [];
  try {
    await succeeded(machine.start(["secrets", "set", "KEY"], { input: KEY }), 30);
    for (const size of [Math.round(LARGE_MIB / 5), Math.round(LARGE_MIB / 5) * 10]) {
      const command = `${PROXIED} -o /dev/null -w "%{size_download}" ${urls[route]}/binary/${size}`;
      const model = await scriptedModel([bash(command), { text: "Done." }]);
      const run = machine.start(["exec", "--auto", "Download it."], { cwd: machine.project(), env: model.env });
      await succeeded(run, 150).finally(model.close);
      assert.equal(model.toolResults()[0].trim(), String(size * MiB));
      peaks.push(report.put(`Runner's peak after ${size} MiB (MiB)`, route, backgroundMemory(machine).peak));
    }
    report.atMost(`${route}: ten times the download takes at most a quarter more memory`, peaks[1], peaks[0] * 1.25);
  } finally {
    await machine.close();
  }
}

/** ROUTES, a pattern, chooses among the routes. */
export async function proxy(report: Report) {
  const workerData = { certificate: testCertificate("127.0.0.1", "127.0.0.2"), blocks, servers };
  const origin = new Worker(shippedFile(".cache/bench-origin.mjs"), { workerData });
  let bench: Bench | undefined;
  try {
    const [urls] = await once(origin, "message");
    bench = await openBench(urls);
    for (const route of routes.filter((each) => new RegExp(process.env.ROUTES ?? "", "i").test(each))) {
      await bench.checkContent(route);
      for (const part of [newConnections, largeDownloads, toolCalls])
        await within(300, `${route}: ${part.name}`, part(bench, route, report));
      await runnerMemory(urls, route, report);
    }
  } finally {
    await bench?.close();
    await origin.terminate();
  }
}
