import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { Command, Machine, writeFiles } from "../support/agent.ts";
import { answer, bash, ofType } from "../support/scenario.ts";
import { freePort } from "../support/server-process.ts";
import { testCa } from "../support/tls.ts";
import { protectedServer } from "./protected-server.ts";
import { referencePath, session, setServers, use } from "./support.ts";

const machine = new Machine();
const cwd = machine.project();
const ca = join(machine.root, "ca.pem");
writeFiles(machine.root, { "ca.pem": testCa });
afterAll(() => machine.close());
beforeEach(() => {
  writeFiles(machine.home, { "config.yaml": `# Mine\nca_file: ${ca}\n` });
  setServers(machine, {});
});

const agent = (...args: string[]) => machine.run(["mcp", ...args], { cwd });
const logOf = async (id: string) => (await machine.run(["logs", "--json", id])).stdout;

/** The server would listen on every address, so it is given a `listen` that keeps to loopback. */
async function everything(transport: string): Promise<string> {
  const port = await freePort();
  const confine = `import { Server } from "node:http"; const { listen } = Server.prototype;
    Server.prototype.listen = function (port, done) { return listen.call(this, port, "127.0.0.1", done) }`;
  const preload = `data:text/javascript,${encodeURIComponent(confine)}`;
  const argv = [process.execPath, "--import", preload, referencePath("everything", "dist/index.js"), transport];
  const server = new Command(argv, { env: { PORT: String(port) } });
  onTestFinished(async () => void (await server.stop("SIGKILL")));
  await server.printed(new RegExp(`port ${port}`));
  return `http://127.0.0.1:${port}`;
}

test("the reference server works over Streamable HTTP and SSE, and only where the egress policy allows", async () => {
  const [streamable, sse] = await Promise.all([everything("streamableHttp"), everything("sse")]);
  setServers(machine, { denied: { url: `${streamable}/mcp` } });
  const refused = await session(machine, cwd, [use("mcp__denied__echo", { message: "hello" }), answer()]);
  expect(refused.outputs[0]).toContain("is not a public address");
  expect(ofType(refused.events, "egress")).toMatchObject([{ allowed: false, path: "/mcp" }]);

  expect((await agent("add", "new", `${streamable}/mcp`)).stderr).toContain("Added 127.0.0.1 to policy.egress.allow");
  await agent("add", "old", `${sse}/sse`, "--sse", "--tools", "echo");
  expect(readFileSync(join(machine.home, "config.yaml"), "utf8")).toMatch(/^# Mine\n/);
  const { outputs, events, stderr } = await session(machine, cwd, [
    use("mcp__new__echo", { message: "hello" }),
    use("mcp__new__trigger-long-running-operation", { duration: 0.2, steps: 2 }),
    use("mcp__new__read_resource", { uri: "demo://resource/dynamic/text/2" }),
    use("mcp__old__echo", { message: "again" }),
    use("mcp__old__get-sum", { a: 1, b: 2 }),
    answer(),
  ]);
  expect(outputs, stderr).toEqual([
    "Echo: hello",
    expect.stringContaining("completed"),
    expect.stringContaining("Resource 2"),
    "Echo: again",
    expect.stringContaining("There is no tool named"),
  ]);
  const requests = ofType(events, "egress").map(({ allowed, method, path }) => `${allowed} ${method} ${path}`);
  expect(requests).toEqual(expect.arrayContaining(["true POST /mcp", "true DELETE /mcp", "true POST /message"]));
});

test("a stored token is added outside the sandbox, and one in the clear is refused", async () => {
  const { host, url, state } = await protectedServer();
  const token = "a-token-of-the-users";
  state.accessTokens.add(token);
  const clear = await agent("add", "work", url, "--header", `Authorization: Bearer ${token}`);
  expect([clear.code, clear.stderr.includes(token)]).toEqual([2, false]);
  expect(clear.stderr).toContain("agent mcp secret");

  await machine.run(["mcp", "secret", "WORK_TOKEN", "--host", host], { input: token });
  await agent("add", "work", url, "--header", `Authorization: Bearer \${WORK_TOKEN}`);
  const tools = ["whoami", "forget", "whoami", "endless", "whoami", "forget", "whoami", "drop"];
  const { outputs, result } = await session(machine, cwd, [
    ...tools.map((tool) => use(`mcp__work__${tool}`)),
    bash("env"),
    answer(),
  ]);
  expect([...state.authorizations]).toEqual([`Bearer ${token}`]);
  // After the server forgot its session, and said so with 404 or with 400, the call ran once.
  expect(state.calls).toEqual(tools);
  expect(outputs[2]).toMatch(/^You sent Bearer /);
  expect(outputs[3]).toContain("a message of over 16 MiB");
  expect(outputs[4]).toMatch(/^You sent Bearer /);
  expect(outputs[6]).toMatch(/^You sent Bearer /);
  expect(outputs[7]).toContain("broke off its answer");
  expect(await logOf(result.session_id)).not.toContain(token);
});

test("an OAuth sign-in is made with PKCE, renewed and stored again, and seen by no sandbox or log", async () => {
  const { url, state, consent } = await protectedServer();
  await agent("add", "work", url);
  const whoami = [use("mcp__work__whoami"), answer()];
  expect((await session(machine, cwd, whoami)).outputs[0]).toContain("agent mcp login work");

  const login = machine.start(["mcp", "login", "work"], { cwd, env: { NODE_EXTRA_CA_CERTS: ca } });
  expect(await consent((await login.printed(/https:\S+authorize\S+\n/))[0])).toBe(400);
  expect((await login.done()).stderr).toContain("Signed in to work");

  // Each refresh token works once, so the second session can renew only if the first stored its own.
  for (const issued of [4, 6]) {
    const { outputs, result, model } = await session(machine, cwd, [use("mcp__work__revoke"), bash("env"), ...whoami]);
    expect(outputs[2]).toMatch(/^You sent Bearer .*MCP_LOGIN/);
    expect(state.issued).toHaveLength(issued);
    const seen = (await logOf(result.session_id)) + JSON.stringify(model.requests);
    expect(state.issued.filter((secret) => seen.includes(secret))).toEqual([]);
  }
  expect((await machine.run(["secrets", "list"])).stdout).not.toContain("MCP_");

  await agent("logout", "work");
  expect((await session(machine, cwd, whoami)).outputs[0]).toContain("agent mcp login work");
});
