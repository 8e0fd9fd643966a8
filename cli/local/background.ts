// The per-user background process: a control plane and a runner, behind a private socket.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { rmSync } from "node:fs";
import { createServer } from "node:net";
import { startControlPlane } from "../../control-plane/server.ts";
import { Client } from "../../protocol/client.ts";
import { messageOf } from "../../protocol/errors.ts";
import { OperatorSettings } from "../../protocol/operator.ts";
import { nodeTransport } from "../../protocol/transport.ts";
import { tryLock } from "../../runner/lock.ts";
import { keepHeapSmall } from "../../runner/small-heap.ts";
import { loadConfig } from "../config/load.ts";
import { vaultSettings } from "../config/secrets.ts";
import { runService, type Service } from "../daemons/lifetime.ts";
import { runRunner } from "../daemons/start-runner.ts";
import { agentHome } from "../home.ts";
import { localPaths } from "./paths.ts";
import { fingerprint, readState, writeState } from "./state.ts";

const IDLE_EXIT_MS = 15 * 60_000;
const LOCAL_SLOTS = 16;

const newToken = () => randomBytes(32).toString("base64url");

/** The command that started this process may have gone. */
const tellStarter = (message: { error?: string }) =>
  new Promise((sent) => (process.connected ? process.send?.(message, undefined, undefined, sent) : sent(null)));

async function serveLocally({ log, signalled }: Service): Promise<void> {
  const home = agentHome();
  const paths = localPaths(home);
  const lock = tryLock(paths.lock);
  if (!lock) {
    await tellStarter({});
    return;
  }

  const token = readState(paths)?.token ?? newToken();
  const runnerToken = newToken();
  writeState(paths, { pid: process.pid, token, fingerprint: fingerprint() });
  if (process.platform !== "win32") for (const stale of [paths.api, paths.control]) rmSync(stale, { force: true });

  const retiring = new AbortController();
  const isNeeded = async () => !(await server.isIdle()) || server.hasWorkAhead();
  const idle = setTimeout(async () => ((await isNeeded()) ? idle.refresh() : retiring.abort()), IDLE_EXIT_MS);
  const ownFiles = () => import("../schedules/own-files.ts");
  const self = new Client({ transport: nodeTransport({ socketPath: paths.api }), token: () => token });
  const server = await startControlPlane({
    home: paths.folder,
    listen: { socketPath: paths.api },
    adminToken: token,
    runnerToken,
    operator: OperatorSettings.parse({}),
    secrets: { vault: vaultSettings() },
    local: true,
    ownFiles: {
      read: async (...asked) => (await ownFiles()).read(...asked),
      send: async (...files) => (await ownFiles()).send(self, ...files),
    },
    webhookAddresses: async () => (await loadConfig(home)).webhooks?.allow ?? [],
    log,
    onActivity: () => idle.refresh(),
  });
  createServer((asker) => {
    asker.on("error", () => {});
    asker.once("data", async (request) => {
      if (String(request) === "stop" || (await server.isIdle())) retiring.abort();
      else asker.end("busy");
    });
  }).listen(paths.control);
  await tellStarter({});
  keepHeapSmall();

  const client = new Client({ transport: nodeTransport(server.address), token: () => runnerToken });
  const stopped = Promise.race([signalled, once(retiring.signal, "abort")]).then(() => {});
  await runRunner({ home, client, name: "local", slots: LOCAL_SLOTS, providers: {}, local: true, log }, stopped);
  await server.close();
  lock.close();
}

void runService("local", (service) =>
  serveLocally(service).catch(async (error) => {
    service.log.fatal(messageOf(error));
    process.exitCode = 1;
    await tellStarter({ error: messageOf(error) });
  }),
);
