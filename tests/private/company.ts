import { join } from "node:path";
import { expect } from "vitest";
import { startScriptedModel, turnNumber } from "../../cli/demo/scripted-model.ts";
import { type Command, writeFiles } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { answer, bash, ofType } from "../support/scenario.ts";
import { testCa } from "../support/tls.ts";
import { ADDRESS, NAME } from "./git-host.ts";

/** In place of a line in /etc/hosts. */
const HOSTS = `require("node:dns/promises").lookup = async (name) => (name === "${NAME}" ? [{ address: "${ADDRESS}" }] : []);`;

export const [DEV, LEAD, OUTSIDER] = ["dev@example.com", "lead@example.com", "outsider@example.com"];

/** It runs what follows the first line of the prompt as a command, and then answers. */
export async function obedientModel() {
  const { url, close } = await startScriptedModel((request) => {
    const prompt = request.messages.findLast(({ role }) => role === "user")!.content as string;
    return turnNumber(request) % 2 ? answer() : bash(prompt.slice(prompt.indexOf("\n") + 1));
  });
  return { close, env: { OPENAI_BASE_URL: url, OPENAI_API_KEY: "a-model-key", AGENT_MODEL: "openai/scripted" } };
}

export const withOutput = <Run extends { events: any[] }>(run: Run) => ({
  ...run,
  output: ofType(run.events, "tool_result").at(-1)?.output as string,
});

/** A server that trusts the test authority, a runner, the project `web` with an admin and a member, and another. */
export async function startCompany(egress: object) {
  const model = await obedientModel();
  const cluster = new Cluster(model.env);
  writeFiles(cluster.server.root, { "ca.pem": testCa });
  cluster.server.configure({
    ca_file: join(cluster.server.root, "ca.pem"),
    policy: { egress: { presets: [], ...egress } },
  });
  writeFiles(cluster.user.root, { "hosts.cjs": HOSTS });
  const runner = { NODE_OPTIONS: `--require ${join(cluster.user.root, "hosts.cjs")}` };
  const services: Command[] = [await cluster.serve(), await cluster.addRunner(runner)];

  const call = async (method: string, path: string, body: object) => {
    const headers = { authorization: `Bearer ${cluster.user.env.AGENT_TOKEN}` };
    const response = await fetch(`${cluster.url}/v1${path}`, { method, headers, body: JSON.stringify(body) });
    expect(response.status).toBe(200);
    return response.json() as any;
  };
  const tokens: Record<string, string> = { admin: cluster.user.env.AGENT_TOKEN! };
  for (const name of ["web", "other"]) await call("POST", "/projects", { name });
  for (const [name, project, role] of [
    [DEV, "web", "member"],
    [LEAD, "web", "admin"],
    [OUTSIDER, "other", "member"],
  ]) {
    await call("POST", "/users", { name });
    await call("PUT", `/projects/${project}/members/${encodeURIComponent(name)}`, { role });
    tokens[name] = (await call("POST", "/tokens", { label: "test", user: name })).token;
  }

  const as = (user: string, args: string[], options: { input?: string; cwd?: string } = {}) =>
    cluster.user.run([...args, "--remote", cluster.url], { ...options, env: { AGENT_TOKEN: tokens[user] } });
  return {
    cluster,
    as,
    logs: () => services.map(({ stdout, stderr }) => stdout + stderr).join(""),
    exec: async (user: string, command: string, args: string[], cwd?: string) =>
      withOutput(await as(user, ["exec", "--auto", "--json", ...args, `Do the task\n${command}`], { cwd })),
    async close() {
      await cluster.close();
      await model.close();
    },
  };
}

/** A command that prints where the sandbox holds `canary-…`, in clear or as a Basic login, and then `searched`. */
export function searchFor(...logins: string[]) {
  // The brackets keep a pattern from matching the command itself.
  const patterns = ["canary-", ...logins.map((login) => btoa(login).slice(0, 32))].map(
    (text) => `-e '[${text[0]}]${text.slice(1)}'`,
  );
  return `grep -rlas ${patterns.join(" ")} "$(dirname "$HOME")" "$PWD" /tmp /proc/[0-9]*/environ /proc/[0-9]*/cmdline; echo searched`;
}
