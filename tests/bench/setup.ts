import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { createGzip } from "node:zlib";
import { pack } from "tar-stream";
import { Machine } from "../support/agent.ts";
import { scriptedModel } from "../support/model.ts";
import { bash } from "../support/scenario.ts";
import { succeeded } from "./checks.ts";
import { median, type Report } from "./report.ts";

/** Together, 300 MiB in 30,000 files. */
const PACKAGES = 300;
const FILES_EACH = 100;
const FILE_BYTES = 10_500;
const LATER_SESSIONS = 5;
/** Long enough for the pool to refill, and far less than a person takes between two sessions. */
const PAUSE_MS = 2000;
/** Loopback, but not the address that a sandbox takes for its own. */
const HOST = "127.0.0.2";

const names = Array.from({ length: PACKAGES }, (_, number) => `p${number}`);

/** The least that any install could do: no download, no unpacking. */
const WRITE_FILES = `
const { mkdirSync, writeFileSync } = require("node:fs");
for (let p = 0; p < ${PACKAGES}; p++) {
  mkdirSync("node_modules/p" + p, { recursive: true });
  for (let f = 0; f < ${FILES_EACH}; f++) writeFileSync("node_modules/p" + p + "/" + f + ".js", Buffer.alloc(${FILE_BYTES}, f));
}`;
const COUNT = `find node_modules -name '*.js' -printf '%s\\n' | awk '{ bytes += $1 } END { printf "%d %d", NR, bytes }'`;

function tarball(name: string) {
  const archive = pack();
  // Like source code, it packs to about a fifth.
  const content = () => Buffer.alloc(FILE_BYTES, randomBytes(FILE_BYTES / 5).toString("base64"));
  archive.entry({ name: "package/package.json" }, JSON.stringify({ name, version: "1.0.0" }));
  for (let file = 0; file < FILES_EACH; file++) archive.entry({ name: `package/${file}.js` }, content());
  archive.finalize();
  return buffer(archive.pipe(createGzip({ level: 1 })));
}

/** An npm registry that answers from memory, so a real first session is slower than this one. */
async function startRegistry() {
  const replies = new Map<string | undefined, string | Buffer>();
  const server = createServer((request, response) =>
    response.writeHead(replies.has(request.url) ? 200 : 404).end(replies.get(request.url)),
  );
  await once(server.listen(0, HOST), "listening");
  const { port } = server.address() as AddressInfo;
  const url = `http://${HOST}:${port}`;
  for (const name of names) {
    const versions = { "1.0.0": { name, version: "1.0.0", dist: { tarball: `${url}/${name}.tgz` } } };
    replies.set(`/${name}`, JSON.stringify({ name, versions })).set(`/${name}.tgz`, await tarball(name));
  }
  return { url, port, close: () => server.close() };
}

/** From the start of `agent exec` until the model has the output of its first command, which reads a dependency. */
export async function setupCache(report: Report) {
  let readyAt = 0;
  const model = await scriptedModel([
    bash("wc -c < node_modules/p1/0.js"),
    () => {
      readyAt = performance.now();
      return bash(`${COUNT}; rm -r node_modules/p1`);
    },
    (request) => ({ text: model.toolResults(request).join("") }),
  ]);
  const [machine, registry] = [new Machine(model.env), await startRegistry()];
  machine.configure({ policy: { egress: { allow: [{ host: HOST, ports: [registry.port] }] } } });

  async function session(cwd: string, expected?: string) {
    const started = performance.now();
    const { stdout } = await succeeded(machine.start(["exec", "--auto", "Look"], { cwd }), 1800);
    if (expected) assert.equal(stdout.trim(), expected);
    return readyAt - started;
  }

  async function measure(column: string, setup: string) {
    const dependencies = Object.fromEntries(names.map((name) => [name, "1.0.0"]));
    const config = { ".agent/config.yaml": JSON.stringify({ setup }), "write-files.js": WRITE_FILES };
    const cwd = machine.project({ ...config, "package.json": JSON.stringify({ dependencies }) });
    const files = PACKAGES * FILES_EACH;
    const timed = () => session(cwd, `${FILE_BYTES}\n${files} ${files * FILE_BYTES}`);
    const put = (row: string, value: number) => report.put(row, column, value);
    // Images are built and the background process is up before anything is timed.
    await session(machine.project());
    const first = put("First session (ms)", await timed());
    const second = put("Second session, at once (ms)", await timed());
    put("Times sooner", first / second);
    const later = [];
    while (later.length < LATER_SESSIONS) later.push(await sleep(PAUSE_MS).then(timed));
    put("Later sessions, median (ms)", median(later));
    await machine.run(["stop"]);
    put("With no process or container up (ms)", await timed());
    return { first, second };
  }

  try {
    const install = `npm install --no-package-lock --no-update-notifier --registry ${registry.url}`;
    const { first, second } = await measure("npm install", install);
    await measure("Only writing the files", "node write-files.js");
    report.atMost("ms until a second session is ready, after npm install", second, 1000);
    report.atLeast("times sooner than the first", first / second, 10);
  } finally {
    await machine.close();
    await model.close();
    registry.close();
  }
}
