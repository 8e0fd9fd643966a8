import { once } from "node:events";
import { chmodSync, rmSync } from "node:fs";
import { createServer } from "node:https";
import type { AddressInfo } from "node:net";
import { delimiter, join } from "node:path";
import { shippedFile } from "../../runner/installation.ts";
import { commitAll, git, writeFiles } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { serveRepositories } from "../support/git-backend.ts";
import { type ChatRequest, scriptedModel, type Turn } from "../support/model.ts";
import { bash, call } from "../support/scenario.ts";
import { testCa, testCertificate } from "../support/tls.ts";

const HOST = "127.0.0.2";
const CHECK = "sh check.sh";
const skill = (name: string) => `---\nname: ${name}\ndescription: A skill.\n---\nDo it well.\n`;
const TASK = { check: CHECK, files: { "answer.txt": "41\n", "check.sh": "grep -qx 42 answer.txt\n" } };
const REFERENCE = "--- a/answer.txt\n+++ b/answer.txt\n@@ -1 +1 @@\n-41\n+42\n";

/** A project with a failing check, and each file that a page names as the reader's own. */
const PROJECT = {
  ...TASK.files,
  "package.json": JSON.stringify({ scripts: { test: CHECK } }),
  Makefile: `test:\n\t${CHECK}\n`,
  ".agent/config.yaml": `check: ${CHECK}\npolicy: { permissions: { allow: [{ command: make * }] } }\n`,
  ".gitignore": "*.patch\nkeys.json\nreceipt.json\n",
  ".agent/commands/fix.md": "Fix issue $ARGUMENTS.\n",
  "my-tasks/answer.yaml": JSON.stringify({ ...TASK, reference: REFERENCE }),
  "release-notes/SKILL.md": skill("release-notes"),
  "tidy/skills/sweep/SKILL.md": skill("sweep"),
};
const REPOSITORIES = {
  "app.git": PROJECT,
  "skills.git": { "skills/pdf/SKILL.md": skill("pdf") },
  "plugins.git": { "plugins/review/skills/sweep/SKILL.md": skill("sweep") },
};

function reply({ messages, tools = [] }: ChatRequest): Turn {
  const { role, content } = messages.at(-1)!;
  if (role === "tool" || tools.length === 0) return { text: `Done. ${content}` };
  if (tools.length === 1) return call(tools[0].function.name, {});
  if (JSON.stringify(content).includes("Remember this")) return call("memory_save", { text: "The answer is 42." });
  return bash("echo 42 > answer.txt");
}

/** What the docs take for granted: a model, a server with a runner and a project `web`, a git host and a webhook. */
export async function startStage() {
  const model = await scriptedModel(Array(20).fill(reply));
  const env = { ...model.env, AGENT_MODEL: "openai/gpt-5" };
  const cluster = new Cluster(env);
  const { user } = cluster;

  const hosted = join(user.root, "hosted");
  for (const [name, files] of Object.entries(REPOSITORIES)) {
    const root = join(hosted, name);
    writeFiles(root, files);
    commitAll(root);
    for (const tag of ["v1.2", "v2"]) git(root, "tag", tag);
    git(root, "config", "http.receivepack", "true");
  }
  const authority = join(user.root, "ca.pem");
  writeFiles(user.root, { "ca.pem": testCa });
  const repositories = serveRepositories(hosted);
  const host = createServer(testCertificate(HOST), (request, response) =>
    request.url === "/hook" ? response.end() : repositories(request, response),
  );
  await once(host.listen(0, HOST), "listening");
  const { port } = host.address() as AddressInfo;

  const config = {
    providers: { anthropic: { base_url: model.url, protocol: "chat", api_key_env: "OPENAI_API_KEY" } },
    prices: { "openai/gpt-5": { input: 1, output: 10 } },
    policy: { egress: { presets: [], allow: [{ host: HOST, ports: [port] }] } },
    webhooks: { allow: [HOST] },
    ca_file: authority,
  };
  cluster.server.configure(config);
  await cluster.serve();
  await Promise.all([cluster.addRunner(), user.run(["projects", "add", "web", "--remote", cluster.url])]);

  const bin = join(user.root, "bin");
  writeFiles(bin, { agent: `#!/bin/sh\nexec ${user.program.map((word) => `'${word}'`).join(" ")} "$@"\n` });
  chmodSync(join(bin, "agent"), 0o755);

  return {
    env: {
      ...user.env,
      ...env,
      PATH: `${bin}${delimiter}${user.env.PATH}`,
      // `agent models` asks these two for their models.
      OLLAMA_HOST: new URL(model.url).origin,
      LMSTUDIO_HOST: new URL(model.url).origin,
      URL: cluster.url,
      GIT_SSL_CAINFO: authority,
      NODE_EXTRA_CA_CERTS: authority,
      GIT_HOST: `https://${HOST}:${port}`,
      RECEIVER: `https://${HOST}:${port}/hook`,
      SERVER_HOME: cluster.server.home,
      CHECKOUT: shippedFile(""),
    },
    /** A fresh project, and none of the settings that the page before has made. */
    reset() {
      user.configure(config);
      rmSync(join(user.home, "mcp.json"), { force: true });
      return user.project(PROJECT);
    },
    async close() {
      await cluster.close();
      await model.close();
      host.close().closeAllConnections();
    },
  };
}
