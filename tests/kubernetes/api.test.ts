import { writeFileSync } from "node:fs";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { KubeConfig } from "@kubernetes/client-node";
import { expect, onTestFinished, test, vi } from "vitest";
import { PodApi } from "../../runner/sandbox/kubernetes/api.ts";
import { Pod } from "../../runner/sandbox/kubernetes/pod.ts";
import { serve, temporaryFolder } from "../images/fixtures.ts";

type Answer = [status: number, body: object];

/** An API server that gives these answers in turn. */
async function scriptedCluster(answers: Answer[]) {
  const requests: string[] = [];
  const listener = await serve(({ method, url }, response) => {
    const [status, body] = answers[requests.push(url!.includes("watch=") ? "WATCH" : method!) - 1];
    response.writeHead(status, { "content-type": "application/json", "retry-after": "0" });
    response.end(`${JSON.stringify(body)}\n`);
  });
  const config = new KubeConfig();
  const server = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  config.loadFromClusterAndUser({ name: "test", server, skipTLSVerify: true }, { name: "test" });
  const file = join(temporaryFolder(), "config");
  writeFileSync(file, config.exportConfig());
  vi.stubEnv("KUBECONFIG", file);
  onTestFinished(() => void vi.unstubAllEnvs());
  return { api: new PodApi("test"), requests };
}

const busy: Answer = [429, { message: "Too many requests" }];
const raced: Answer = [409, { message: 'Operation cannot be fulfilled on resourcequotas "pods"' }];

test("a pod is made though the server is busy, its quota is raced for, a watch expires and a sidecar is added", async () => {
  const sidecar = { name: "proxy", state: { running: {} } };
  const podWith = (state: object) => ({ status: { containerStatuses: [sidecar, { name: "sandbox", state }] } });
  const waiting: Answer = [200, podWith({ waiting: {} })];
  const { api, requests } = await scriptedCluster([
    busy,
    raced,
    [201, {}],
    waiting,
    busy,
    waiting,
    [200, { type: "ERROR", object: { code: 410 } }],
    [200, podWith({ running: {} })],
  ]);
  const started = new Pod(api, "sandbox", 60).create(
    { spec: { containers: [{ name: "sandbox" }] } },
    ({ name, state }) => state?.running && name,
    new AbortController().signal,
  );
  expect(await started).toBe("sandbox");
  expect(requests.join(" ")).toBe("POST POST POST GET WATCH GET WATCH GET");
});

test.each<[Answer, number, string]>([
  [busy, 5, "Too many requests"],
  [[409, { message: "already exists" }], 1, "already exists"],
  [[403, { message: "exceeded quota" }], 1, "exceeded quota"],
])("the refusal %j is reported after %i attempts", async (answer, attempts, words) => {
  const { api, requests } = await scriptedCluster(Array(10).fill(answer));
  await expect(api.create({})).rejects.toThrow(words);
  expect(requests).toHaveLength(attempts);
});
