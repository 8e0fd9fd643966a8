import { createHash } from "node:crypto";
import { chmodSync, mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { contextSocket } from "../../runner/engine/sockets.ts";
import { serve, temporaryFolder } from "./fixtures.ts";

afterEach(() => vi.unstubAllEnvs());

/** Stands in for engines of other ages than the installed one. */
async function engineSpeaking(MinAPIVersion: string, ApiVersion: string) {
  vi.stubEnv("DOCKER_HOST", undefined);
  const socket = join(temporaryFolder(), "engine.sock");
  const paths: string[] = [];
  await serve((request, response) => {
    paths.push(request.url!);
    response.end(JSON.stringify({ MinAPIVersion, ApiVersion }));
  }, socket);
  return { socket, paths };
}

function leftoverSocket() {
  const path = join(temporaryFolder(), "stale.sock");
  writeFileSync(path, "");
  return path;
}

test("connects to the real engine", async () => {
  expect(await (await connectEngine()).info()).toMatchObject({ OSType: "linux" });
});

test.each([
  ["1.12", "1.41", "/v1.41/info"],
  ["1.24", "1.51", "/v1.41/info"],
  ["1.44", "1.52", "/v1.44/info"],
])("an engine that speaks %s to %s is asked for %s", async (oldest, newest, path) => {
  const { socket, paths } = await engineSpeaking(oldest, newest);
  await (await connectEngine([socket])).info();
  expect(paths).toEqual(["/version", path]);
});

test("passes over sockets that are missing or left behind", async () => {
  const { socket, paths } = await engineSpeaking("1.12", "1.41");
  await connectEngine([join(temporaryFolder(), "none.sock"), leftoverSocket(), socket]);
  expect(paths).toEqual(["/version"]);
});

test("names an engine that is too old rather than a dead socket", async () => {
  const { socket } = await engineSpeaking("1.12", "1.40");
  await expect(connectEngine([leftoverSocket(), socket])).rejects.toThrow(/Upgrade to Docker 20.10/);
});

test("with no engine, says what to do", async () => {
  vi.stubEnv("DOCKER_HOST", undefined);
  await expect(connectEngine([])).rejects.toMatchObject({
    kind: "unavailable",
    message: expect.stringMatching(/No container engine is running.*DOCKER_HOST/),
  });
});

test("a DOCKER_HOST that does not answer is never replaced by another engine", async () => {
  const { socket, paths } = await engineSpeaking("1.12", "1.41");
  const host = `unix://${leftoverSocket()}`;
  vi.stubEnv("DOCKER_HOST", host);
  await expect(connectEngine([socket])).rejects.toThrow(`No container engine answers at DOCKER_HOST (${host})`);
  expect(paths).toEqual([]);
});

test("says how to get permission for a socket", async () => {
  const { socket } = await engineSpeaking("1.12", "1.41");
  chmodSync(join(socket, ".."), 0o755);
  chmodSync(socket, 0);
  // Root may open any socket.
  const root = process.getuid!() === 0;
  if (root) process.seteuid!(65534);
  const error = await connectEngine([socket])
    .catch((error) => error)
    .finally(() => root && process.seteuid!(0));
  expect(error).toMatchObject({ kind: "forbidden", message: expect.stringContaining("usermod -aG docker") });
});

test("reads the Docker CLI's current context", () => {
  const DOCKER_CONFIG = temporaryFolder();
  expect(contextSocket({ DOCKER_CONFIG })).toBeUndefined();
  for (const name of ["colima", "other"]) {
    const folder = join(DOCKER_CONFIG, "contexts/meta", createHash("sha256").update(name).digest("hex"));
    mkdirSync(folder, { recursive: true });
    writeFileSync(
      join(folder, "meta.json"),
      JSON.stringify({ Endpoints: { docker: { Host: `unix:///${name}.sock` } } }),
    );
  }
  writeFileSync(join(DOCKER_CONFIG, "config.json"), '{"currentContext": "colima"}');
  expect(contextSocket({ DOCKER_CONFIG })).toBe("/colima.sock");
  expect(contextSocket({ DOCKER_CONFIG, DOCKER_CONTEXT: "other" })).toBe("/other.sock");
});
