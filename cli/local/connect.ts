import { spawn } from "node:child_process";
import { closeSync, openSync } from "node:fs";
import { Client } from "../../protocol/client.ts";
import { nodeTransport } from "../../protocol/transport.ts";
import { builtFile } from "../../runner/installation.ts";
import { ask } from "./control.ts";
import { type LocalPaths, localPaths } from "./paths.ts";
import { fingerprint, isRunning, readState } from "./state.ts";

/** Resolves when a background process is listening, or when another one is found to hold the lock. */
function start(home: string, paths: LocalPaths): Promise<void> {
  const log = openSync(paths.log, "a", 0o600);
  const child = spawn(process.execPath, [builtFile("agent.js"), "background"], {
    cwd: paths.folder,
    env: { ...process.env, AGENT_HOME: home },
    detached: true,
    windowsHide: true,
    stdio: ["ignore", log, log, "ipc"],
  });
  closeSync(log);
  return new Promise((resolve, reject) => {
    const fail = (cause: string) =>
      reject(new Error(`The background process could not start: ${cause} Its log is ${paths.log}.`));
    child.on("error", reject);
    child.on("close", (code) => fail(`it exited with ${code}.`));
    child.on("message", ({ error }: { error?: string }) => {
      if (child.connected) child.disconnect();
      child.unref();
      if (error) fail(error);
      else resolve();
    });
  });
}

/** A client of the local background process, which is started when it is missing and again if it dies. */
export async function connectLocal(home: string): Promise<Client> {
  const paths = localPaths(home);
  let state = readState(paths);
  let starting: Promise<void> | undefined;
  const revive = async () => {
    starting ??= start(home, paths).finally(() => {
      starting = undefined;
    });
    await starting;
    state = readState(paths);
  };

  if (!state || !isRunning(state)) await revive();
  // One that is busy is left to finish: another terminal is using it.
  else if (state.fingerprint !== fingerprint() && (await ask(paths, "retire")) !== "busy") await revive();
  return new Client({
    transport: nodeTransport({ socketPath: paths.api }),
    token: () => (state ?? readState(paths))?.token,
    patienceMs: 30_000,
    onRetry: revive,
  });
}
