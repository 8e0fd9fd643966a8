import { chmodSync } from "node:fs";
import { request } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { afterEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { loginFor } from "../../runner/engine/credentials.ts";
import { pullImage } from "../../runner/engine/pull.ts";
import { imageId } from "../../runner/images/store.ts";
import {
  importBusybox,
  quiet,
  registryWithImage,
  removeAfterwards,
  serve,
  temporaryFolder,
} from "../images/fixtures.ts";
import { writeFiles } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { available } from "../support/programs.ts";
import { answer, bash, ownMachine, script } from "../support/scenario.ts";

const docker = await connectEngine();
const auth = btoa("robot:pass:word");
afterEach(() => void vi.unstubAllEnvs());

/** Gives the variables under which this config and this helper, named `test`, are found. */
function dockerConfig(config: object | string, helper = "") {
  const folder = temporaryFolder();
  const text = typeof config === "string" ? config : JSON.stringify(config);
  writeFiles(folder, { "config.json": text, "docker-credential-test": `#!/bin/sh\n${helper}` });
  chmodSync(join(folder, "docker-credential-test"), 0o755);
  const env = { DOCKER_CONFIG: folder, PATH: `${folder}:${process.env.PATH}` };
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  return env;
}

/** A real registry, behind a server that asks for a password. */
async function privateRegistry() {
  const { address, id } = await registryWithImage(docker);
  const logins: string[] = [];
  const front = await serve((asked, response) => {
    const { method, headers, url } = asked;
    if (headers.authorization) logins.push(headers.authorization);
    if (headers.authorization !== `Basic ${auth}`)
      response.writeHead(401, { "WWW-Authenticate": 'Basic realm="test"' }).end();
    else
      request(`http://${address}${url}`, { method, headers }, (got) =>
        got.pipe(response.writeHead(got.statusCode!, got.headers)),
      ).end();
  });
  const host = `127.0.0.1:${(front.address() as AddressInfo).port}`;
  removeAfterwards(docker, id);
  return { host, reference: `${host}/busybox:1`, id, logins };
}

test("a login goes only to its own registry", async () => {
  const login = (name: string) => ({ auth: btoa(`${name}:x`) });
  const auths = { "https://index.docker.io/v1/": login("hub"), "https://one.test": login("one"), team: login("team") };
  dockerConfig(`\uFEFF${JSON.stringify({ auths: { ...auths, "two.test:5000": { identitytoken: "t" } } })}\r\n`);
  for (const name of ["node:24", "team/app", "docker.io/team/app", "one.test"]) {
    expect(await loginFor(name)).toMatchObject({ username: "hub" });
  }
  expect(await loginFor("one.test/app")).toEqual({ serveraddress: "one.test", username: "one", password: "x" });
  expect(await loginFor("two.test:5000/app")).toEqual({ serveraddress: "two.test:5000", identitytoken: "t" });
  for (const name of ["one.test.other.test/app", "one.test:81/app", "two.test/app", "localhost/app", "Team/app"]) {
    expect(await loginFor(name)).toBeUndefined();
  }
});

test("a helper that knows no login gives none, and one that fails is not quoted", async () => {
  dockerConfig({ credsStore: "test" }, "echo credentials not found in native keychain; exit 1");
  expect(await loginFor("one.test/app")).toBeUndefined();
  dockerConfig({ credsStore: "test" }, "echo half-a-secret");
  await expect(loginFor("one.test/app")).rejects.toThrow(/^docker-credential-test failed$/);
});

describe.skipIf(!available("docker-registry") || !available("busybox"))("a private image", () => {
  test("is pulled through a credential helper", async () => {
    const { host, reference, id } = await privateRegistry();
    const helper = `[ "$1 $(cat)" = "get ${host}" ] && echo '{"Username":"robot","Secret":"pass:word"}'`;
    dockerConfig({ credsStore: "absent", credHelpers: { [host]: "test" } }, helper);
    await pullImage(docker, reference, quiet, undefined, true);
    expect(await imageId(docker, reference)).toBe(id);
  });

  test("names a missing helper, which does not stop a public one", async () => {
    const [closed, open] = [await privateRegistry(), await registryWithImage(docker)];
    dockerConfig({ credsStore: "absent" });
    await expect(pullImage(docker, closed.reference, quiet, undefined, true)).rejects.toThrow(
      "docker-credential-absent is not on the PATH",
    );
    await pullImage(docker, open.reference, quiet, undefined, true);
  });

  test("of an untrusted repository gets no login, no private registry and nothing that only the engine has", async () => {
    const [closed, open] = [await privateRegistry(), await registryWithImage(docker)];
    removeAfterwards(docker, open.id);
    const model = await script(bash("true"), answer());
    const machine = ownMachine({ ...model.env, ...dockerConfig({ auths: { [closed.host]: { auth } } }) });
    const naming = (config: object) => machine.project({ ".agent/config.yaml": JSON.stringify(config) });
    const errorIn = async (cwd: string) =>
      (await machine.run(["exec", "--auto", "--json", "Go."], { cwd })).result.error;
    const cwd = naming({ image: closed.reference });
    const unnamed = /neither trusted nor known to be public. Its registry is not a well-known one.*agent trust grant/;
    expect(await errorIn(cwd)).toMatch(unnamed);
    expect(await errorIn(naming({ services: { web: { image: open.reference, ports: [80] } } }))).toMatch(unnamed);
    expect(await errorIn(naming({ image: await importBusybox(docker) }))).toContain("came from no such registry");
    machine.configure({ policy: { egress: { allow: [{ host: "*", ports: [Number(closed.host.split(":")[1])] }] } } });
    expect(await errorIn(cwd)).toContain("neither trusted nor known to be public");

    const ports = [closed.host, open.address].map((host) => Number(host.split(":")[1]));
    machine.configure({ policy: { egress: { allow: [{ host: "127.0.0.1", ports }] } } });
    expect(await errorIn(cwd)).toContain("could not be pulled");
    expect(closed.logins).toEqual([]);
    await pullImage(docker, open.reference, quiet);
    expect(await errorIn(naming({ image: open.reference }))).toBeUndefined();

    await machine.run(["trust", "grant"], { cwd });
    expect(await errorIn(cwd)).toBeUndefined();
    expect(await errorIn(naming({ image: closed.reference }))).toContain("did not show it without a login");
  }, 120_000);

  test("on a server gets the operator's login only for an admin, or when policy.images names it", async () => {
    const { host, reference, logins } = await privateRegistry();
    const model = await script(bash("busybox cat /unique"), answer());
    const cluster = new Cluster(model.env, { ...model.env, ...dockerConfig({ auths: { [host]: { auth } } }) });
    onTestFinished(() => cluster.close());
    const server = await cluster.serve();
    await cluster.addRunner();
    const cwd = cluster.user.project();
    const member = await cluster.addMember("member");
    const exec = (env: object = member) =>
      cluster.run(["exec", "--auto", "--json", "--image", reference, "Go."], { cwd, env });
    expect((await exec()).result.error).toContain("ask the operator to name it in policy.images");
    expect(logins).toEqual([]);
    expect((await exec({})).code).toBe(0);
    expect((await exec()).result.error).toContain("ask the operator to name it in policy.images");

    await server.stop();
    cluster.server.configure({ policy: { images: [`${host}/*`] } });
    await cluster.serve();
    const { stdout } = await exec();
    expect(model.toolResults()[0]).toMatch(/^[0-9a-f-]{36}$/);
    expect(stdout).not.toMatch(new RegExp(`${auth}|pass:word`));
  });
});
