import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from "vitest";
import type { ReferenceSettings } from "../../control-plane/secrets/references.ts";
import { startPlane } from "../control-plane/databases.ts";
import { read, refused, submit } from "../control-plane/driver.ts";
import type { TestPlane } from "../support/control-plane.ts";
import { answer, ownMachine, script } from "../support/scenario.ts";
import { hasVault, startVault, type Vault } from "../support/vault.ts";
import { leaseAnew, naming, put } from "./planes.ts";

const OWN = "secret/drydock/projects/default";
const serve = (vault: ReferenceSettings) => startPlane({ operator: naming("TOKEN"), secrets: { vault } });
const refer = (plane: TestPlane, reference: string) => put(plane, "TOKEN", { kind: "vault", reference });

describe.skipIf(!hasVault)("with Vault", () => {
  let vault: Vault;
  const write = (path: string, data: object) => vault.post(path.replace("secret/", "secret/data/"), { data });
  beforeAll(async () => {
    vault = await startVault();
    await vault.post("sys/mounts/teams/old", { type: "kv", options: { version: "1" } });
  });
  afterAll(() => vault.stop());

  it("reads the current value for each lease, with a token that may only read, until that is revoked", async () => {
    await vault.post("sys/policy/reader", { policy: 'path "secret/data/drydock/*" { capabilities = ["read"] }' });
    const token = (await vault.post("auth/token/create", { policies: ["reader"] })).auth.client_token;
    const plane = await serve({ address: `${vault.address}/`, token });
    await write(`${OWN}/github`, { token: "the-first-value" });
    await refer(plane, `${OWN}/github#token`);
    expect((await read(plane, await submit(plane, { text: "the-first-value" }))).title).toBe("[redacted:TOKEN]");
    expect(await leaseAnew(plane)).toEqual({ TOKEN: "the-first-value" });
    await write(`${OWN}/github`, { token: "the-second-value\n" });
    expect(await leaseAnew(plane)).toEqual({ TOKEN: "the-second-value" });

    await vault.post("auth/token/revoke", { token });
    await expect(leaseAnew(plane)).rejects.toThrow(`TOKEN cannot be read from ${OWN}/github#token: Vault denied`);
  });

  it("reads a version 1 engine, under the operator's prefix", async () => {
    const plane = await serve({ ...vault, prefix: "/teams/old/" });
    await vault.post("teams/old/projects/default/npm", { data: "from-version-one" });
    await refer(plane, "teams/old/projects/default/npm#data");
    expect(await leaseAnew(plane)).toEqual({ TOKEN: "from-version-one" });
  });

  it("confines a project to its own folder", async () => {
    const plane = await serve(vault);
    const others = ["secret/drydock/projects/web/x", `${OWN}2/x`, "secret/drydock/models/x", "secret/x"];
    for (const path of others) {
      await write(path, { token: "somebody-else's" });
      await expect(refer(plane, `${path}#token`), path).rejects.toMatchObject(refused("forbidden"));
    }
    for (const path of ["../web/x", "%2e%2e/web/x", "..\\web/x", "/x", "x?version=1", "./x"]) {
      await expect(refer(plane, `${OWN}/${path}#token`), path).rejects.toMatchObject(refused("invalid"));
    }
    await expect(put(plane, "TOKEN", { kind: "keychain", reference: "a/b" })).rejects.toThrow("reads no keychain");
    const body = { kind: "vault", reference: "secret/drydock/models/x#token" } as const;
    await plane.admin.call("PUT /v1/model-keys/{secret}", { secret: "KEY", body });
  });

  it("refuses a reference that leads to no usable value", async () => {
    const plane = await serve(vault);
    await write(`${OWN}/odd`, { number: 123456789, short: "abc" });
    await expect(refer(plane, `${OWN}/absent#token`)).rejects.toThrow("nothing there");
    await expect(refer(plane, `${OWN}/odd#token`)).rejects.toThrow("no field token");
    for (const field of ["number", "short"])
      await expect(refer(plane, `${OWN}/odd#${field}`)).rejects.toThrow("not text");
    await expect(refer(await serve({}), `${OWN}/odd#short`)).rejects.toThrow("VAULT_ADDR and VAULT_TOKEN");
  });

  it("gives a local run its model key from any path, and fails the run when that is gone", async () => {
    const model = await script(answer("Hello."));
    const machine = ownMachine({ VAULT_ADDR: vault.address, VAULT_TOKEN: vault.token });
    machine.configure({ model: "team/m", providers: { team: { base_url: model.url, api_key_secret: "KEY" } } });
    await write("secret/mine", { key: model.env.OPENAI_API_KEY });
    await machine.run(["secrets", "set", "KEY", "--model-key", "--vault", "secret/mine#key"]);
    expect((await machine.run(["secrets", "list", "--model-key"])).stdout).toMatch(
      /KEY +vault secret\/mine#key +admin/,
    );
    const cwd = machine.project();
    expect((await machine.run(["exec", "Go."], { cwd })).stdout).toBe("Hello.\n");

    await write("secret/mine", {});
    const { code, result } = await machine.run(["exec", "--json", "Go."], { cwd });
    expect([code, result.reason, result.error]).toEqual([1, "secret_error", expect.stringContaining("no field key")]);
  });
});

it("names the namespace, and follows no redirect with the token", async () => {
  const seen: unknown[] = [];
  const server = createServer(({ headers }, response) => {
    seen.push(headers["x-vault-namespace"]);
    response.writeHead(307, { location: "/elsewhere" }).end();
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const address = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await expect(refer(await serve({ address, token: "t", namespace: "eng" }), `${OWN}/x#y`)).rejects.toThrow("HTTP 307");
  expect(seen).toEqual(["eng"]);
});
