import { afterAll, beforeAll, expect, test } from "vitest";
import { Policy, Registry } from "../../protocol/policy.ts";
import { RepositoryPolicy, withRepository } from "../../protocol/repository-policy.ts";
import { check } from "../../runner/egress/decide.ts";
import { startProxy } from "../egress/harness.ts";
import { available } from "../support/programs.ts";
import { ofType } from "../support/scenario.ts";
import { DEV, LEAD, OUTSIDER, searchFor, startCompany } from "./company.ts";
import { ADDRESS, filesHolding, NAME, sha256 } from "./git-host.ts";
import { startRegistries } from "./packages.ts";

const COLD_IMAGE_MS = 300_000;
let packages: Awaited<ReturnType<typeof startRegistries>>;
let company: Awaited<ReturnType<typeof startCompany>>;

beforeAll(async () => {
  packages = await startRegistries();
  company = await startCompany({ registries: packages.registries });
  for (const [name, input] of Object.entries(packages.secrets))
    await company.as(LEAD, ["secrets", "set", name], { input });
});
afterAll(async () => {
  await company.close();
  packages.close();
});

test(
  "set-up installs from npm and pip, and its cached result holds no credential and serves one project",
  async () => {
    const setup =
      "npm install --no-update-notifier --fetch-retries 0 --no-save @corp/greet && pip install -q --target ~/lib greet";
    const files = {
      ".agent/config.yaml": JSON.stringify({ setup }),
      "package.json": "{}",
      ".gitignore": "node_modules",
    };
    const command = `node -e 'require("@corp/greet")'; python3 ~/lib/greet.py; ${searchFor(...packages.basicLogins)}`;
    const cwd = company.cluster.user.project(files);
    const session = (user: string) => company.exec(user, command, [], cwd);

    const first = await session(DEV);
    expect(first.output?.trim(), first.stderr).toBe("from npm\nfrom pip\nsearched");
    packages.seen.length = 0;
    // Nothing is downloaded, so all that this sandbox searches came from the cache.
    const second = await session(DEV);
    expect([second.output.trim(), packages.seen]).toEqual(["from npm\nfrom pip\nsearched", []]);
    const { runners, server } = company.cluster;
    expect(filesHolding("canary-", runners.root, server.root)).toEqual([]);
    expect(company.logs() + first.stdout).not.toContain("canary-");

    expect((await session(OUTSIDER)).stdout).not.toContain("from npm");
    expect(new Set(packages.seen.map(({ authorization }) => authorization))).toEqual(new Set([undefined]));
  },
  COLD_IMAGE_MS,
);

test.skipIf(!available("mmdebstrap"))("Maven installs a jar", { timeout: COLD_IMAGE_MS }, async () => {
  const pom = `<project><modelVersion>4.0.0</modelVersion><groupId>demo</groupId><artifactId>demo</artifactId>
    <version>1</version><build><extensions><extension>
    <groupId>corp</groupId><artifactId>greet</artifactId><version>1.0</version>
    </extension></extensions></build></project>`;
  const command = `mvn -B --strict-checksums validate && sha256sum <~/.m2/repository/corp/greet/1.0/greet-1.0.jar
    ${searchFor(...packages.basicLogins)}`;
  const cwd = company.cluster.user.project({ "pom.xml": pom });
  const { output, events } = await company.exec(DEV, command, ["--image", "drydock/java"], cwd);
  expect(output).toMatch(new RegExp(`BUILD SUCCESS.*${sha256(packages.jar)}  -\nsearched`, "s"));
  expect(ofType(events, "egress").filter(({ allowed }) => !allowed)).toEqual([]);
});

test("a secret goes only with downloads from its own registry, over TLS, and is masked if it comes back", async () => {
  const { url, port, registries, secrets, seen } = packages;
  const options = { secrets, resolve: async () => [ADDRESS] };
  const narrow = await startProxy({ presets: [], registries: [...registries] }, options);
  expect((await narrow.ask(`${url}/npm/greet`, { method: "PUT", body: "x" })).status).toBe(403);
  expect((await narrow.ask(`${url}/admin`)).status).toBe(403);

  const allow = [{ host: NAME, ports: [port] }];
  const { ask } = await startProxy({ presets: [], allow, registries: [...registries] }, options);
  const sent = async (path: string, request = {}) => {
    const { text } = await ask(url + path, request);
    expect(text).toMatch(/^got (undefined|\w+ \*+)$/);
    return seen.at(-1)!.authorization;
  };
  expect(await sent("/npm/echo", { headers: { authorization: "Bearer from-npmrc" } })).toBe(`Bearer ${secrets.NPM}`);
  expect(await sent("/maven/echo")).toBe(`Basic ${btoa(`build:${secrets.MAVEN}`)}`);
  for (const path of ["/echo", "/npm-other/echo", "/npm/../echo", "/npm/%2e%2e/echo", "/npm/..;/echo"]) {
    expect(await sent(path), path).toBeUndefined();
  }
  for (const method of ["PUT", "GET"]) expect(await sent("/npm/echo", { method, body: "x" })).toBeUndefined();
});

test("a trusted repository's registry opens no private address, and an operator's does", () => {
  const egress = { registries: [{ kind: "npm", url: "https://10.1.2.3/npm" }] };
  const verdict = (policy: Policy) => check(policy.egress, "https://10.1.2.3/npm/left-pad").verdict;
  expect(verdict(Policy.parse({ egress }))).toBe("allow");
  expect(verdict(withRepository(Policy.parse({}), RepositoryPolicy.parse({ egress })))).toBe("deny");
});

test.each([
  "http://h.example/",
  "https://me:x@h.example/",
  "https://h.example/*",
  "https://h.example/a'b",
  "https://h.example/<a>",
  "https://h.example/a\nb",
  "https://h.example/$HOME",
])("a registry's URL may not be %j", (url) => expect(Registry.safeParse({ kind: "maven", url }).success).toBe(false));
