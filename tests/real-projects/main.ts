import { once } from "node:events";
import { createServer } from "node:https";
import { join } from "node:path";
import { parseConfig } from "../../cli/config/parse.ts";
import { commitAll, Machine, writeFiles } from "../support/agent.ts";
import { scriptedModel } from "../support/model.ts";
import { testCa, testCertificate } from "../support/tls.ts";
import { debianSource, npmSource, unpack } from "./fetch.ts";
import { mavenRegistry, npmRegistry, pypiRegistry, type Registry } from "./registries.ts";

interface Project {
  source(): Promise<string>;
  /** Its entry in `registries`, less the URL. */
  kind: object;
  registry(archive: string): Promise<Registry>;
  /** What goes over the config that `agent init` proposed. */
  changes?: object;
  /** The line in which its tests count themselves. */
  tally: RegExp;
}

const mavenPlugins = ["compiler", "resources"].map((name) => `libmaven-${name}-plugin-java`);

const maven = "mvn -B -pl java-diff-utils compiler:compile resources:testResources compiler:testCompile surefire:test";

const projects: Record<string, Project> = {
  fastq: {
    source: () => npmSource("fastq@1.19.1"),
    kind: { kind: "npm" },
    registry: npmRegistry,
    tally: /^# tests \d+\n# pass +\d+/gm,
  },
  sqlparse: {
    source: () => debianSource("sqlparse"),
    kind: { kind: "pypi" },
    registry: pypiRegistry,
    tally: /\d+ passed.*(?= in )/g,
  },
  "java-diff-utils": {
    source: () => debianSource("java-diff-utils"),
    kind: { kind: "maven", mirror_of: "*" },
    registry: () =>
      mavenRegistry(["libsurefire-java", "junit5", "libassertj-core-java", "libjgit-java", ...mavenPlugins]),
    // Its lifecycle runs the Checkstyle plugin, which Debian lacks, so the goals are named one by one.
    changes: { setup: `${maven} -q -DskipTests`, check: maven },
    tally: /Tests run: \d+, Failures: 0, Errors: 0, Skipped: \d+$/gm,
  },
};

const HOST = "registry.test";
/** Makes every name loopback to the runner, so that nothing leaves the machine. */
const LOOPBACK = 'require("node:dns/promises").lookup = async () => [{ address: "127.0.0.1" }];';

async function serve(registry: Registry) {
  const server = createServer(testCertificate(HOST), (request, response) => {
    const body = registry(decodeURIComponent(request.url!.slice(1)), url);
    response.writeHead(body ? 200 : 404, { "content-type": "text/html" }).end(body);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const url = `https://${HOST}:${(server.address() as any).port}`;
  return { url, close: () => server.close().closeAllConnections() };
}

async function trial(name: string, project: Project): Promise<boolean> {
  const archive = await project.source();
  const registry = await serve(await project.registry(archive));
  let check = "";
  const model = await scriptedModel([
    () => ({ calls: [{ name: "bash", arguments: { command: check, timeout_seconds: 900 } }] }),
    { text: "Done." },
  ]);
  const machine = new Machine(model.env);
  try {
    machine.env.NODE_EXTRA_CA_CERTS = join(machine.root, "ca.pem");
    machine.env.NODE_OPTIONS = `--require ${join(machine.root, "loopback.cjs")}`;
    writeFiles(machine.root, { "ca.pem": testCa, "loopback.cjs": LOOPBACK });
    const egress = { presets: [], unlisted: "deny", registries: [{ ...project.kind, url: registry.url }] };
    machine.configure({ policy: { egress } });
    const cwd = machine.project({}, { commit: false });
    unpack(archive, cwd);
    commitAll(cwd);

    const proposed = parseConfig((await machine.run(["init", "--yes"], { cwd })).stdout, "config.yaml");
    const config = { ...proposed, ...project.changes };
    if (project.changes) writeFiles(cwd, { ".agent/config.yaml": JSON.stringify(config) });
    check = config.check!;
    console.log(`\n${name}`);
    for (const [key, value] of Object.entries(config)) {
      console.log(`  ${key}: ${value}${value === proposed[key] ? "" : ` # in place of: ${proposed[key]}`}`);
    }
    const { code, events, stderr } = await machine.run(["exec", "--auto", "--json", "Run the tests."], { cwd });
    const result = events.find(({ type }) => type === "tool_result");
    const tally = result?.output.match(project.tally)?.at(-1);
    const passed = code === 0 && tally !== undefined && !/\[exit code/.test(result.output);
    const told = events.filter(({ type }) => /^(notice|tool_result|run_finished)$/.test(type));
    const report = told.map(({ text, output, error }) => text ?? output ?? error ?? "").join("\n");
    console.log(passed ? `  ${tally.replaceAll("\n", " ")}` : `FAILED\n${stderr}\n${report}`);
    return passed;
  } finally {
    registry.close();
    await Promise.all([machine.close(), model.close()]);
  }
}

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(projects);
for (const name of chosen) {
  if (!projects[name]) throw new Error(`There is no project ${name}. Name any of ${Object.keys(projects).join(", ")}.`);
  if (!(await trial(name, projects[name]))) process.exitCode = 1;
}
