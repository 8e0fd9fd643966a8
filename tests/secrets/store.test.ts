import { existsSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { pino } from "pino";
import { afterAll, beforeAll, describe, expect, it } from "vitest";
import { Keyring, keyIdOf } from "../../control-plane/secrets/keyring.ts";
import { OperatorSettings } from "../../protocol/operator.ts";
import { onEachDatabase, startPlane, temporaryHome } from "../control-plane/databases.ts";
import { claim, logOf, prompt, read, refused, startJob, submit } from "../control-plane/driver.ts";
import { hasPostgres, type Postgres, query, startPostgres } from "../support/postgres.ts";
import { lease, leaseAnew, naming, newKey, rotate, store } from "./planes.ts";

const operator = naming("TOKEN", "UNSET");
const TOKEN = "value-of-the-token";

it("opens a sealed text only whole, and only as what it was sealed as", () => {
  const keyring = new Keyring("", newKey());
  const property = fc.property(fc.string({ unit: "grapheme" }), fc.nat(), (text, place) => {
    const sealed = keyring.seal(text, ["secret", "a", "bc"]);
    expect(keyring.open(sealed, ["secret", "a", "bc"])).toBe(text);
    expect(() => keyring.open(sealed, ["secret", "ab", "c"])).toThrow(/damaged or moved/);
    const bytes = Buffer.from(sealed.split(".")[1], "base64");
    const opening = (changed: Buffer) => () =>
      keyring.open(`${keyIdOf(sealed)}.${changed.toString("base64")}`, ["secret", "a", "bc"]);
    expect(opening(bytes.subarray(0, place % bytes.length))).toThrow(/damaged/);
    bytes[place % bytes.length] ^= 1;
    expect(opening(bytes)).toThrow(/damaged/);
  });
  fc.assert(property, { seed: 7 });
});

it("reads keys as people write them, and refuses others without quoting them", async () => {
  const [first, second] = [newKey(), newKey()];
  const sealed = new Keyring("", second).seal("text", []);
  expect(new Keyring("", `\ufeff${first},\r\n ${second}\r\n`).open(sealed, [])).toBe("text");
  const failure = await startPlane({ secrets: { keys: `${first},hunter2` } }).catch((error) => error.message);
  expect(failure).toMatch(/^AGENT_SECRET_KEYS must hold keys of 32 bytes/);
  expect(failure).not.toContain("hunter2");
});

onEachDatabase((start) => {
  it("leases what the token names, and only while its epoch holds", async () => {
    const plane = await start({ operator });
    await store(plane, "TOKEN", "an-earlier-value");
    await store(plane, "TOKEN", `${TOKEN}\r\n`);
    await store(plane, "OTHER", "not-named-by-policy");
    const first = await startJob(plane);
    expect(await lease(plane, first)).toEqual({ secrets: { TOKEN }, model_key: null });

    await first.release();
    await expect(lease(plane, first)).rejects.toMatchObject(refused("lease_lost"));
    const second = await claim(plane);
    await expect(lease(plane, first)).rejects.toMatchObject(refused("lease_lost"));
    const renewed = { ...second, job: { ...second.job, ...(await second.heartbeat()) } };
    expect((await lease(plane, renewed)).secrets).toEqual({ TOKEN });
  });

  it("keeps a model key from credentials, from other providers and from a project's secret of its name", async () => {
    const base_url = "http://127.0.0.1:9/v1";
    const providers = { openai: { base_url, api_key_secret: "KEY" }, other: { base_url } };
    const plane = await start({ operator: OperatorSettings.parse({ ...naming("KEY"), providers }) });
    const job = await startJob(plane);
    await expect(lease(plane, job)).rejects.toThrow("agent secrets set KEY --model-key");
    const body = { kind: "stored", value: "the-team's-model-key" } as const;
    await plane.admin.call("PUT /v1/model-keys/{secret}", { secret: "KEY", body });
    expect(await lease(plane, job)).toEqual({ secrets: {}, model_key: body.value });

    await store(plane, "KEY", TOKEN);
    expect(await lease(plane, job)).toEqual({ secrets: { KEY: TOKEN }, model_key: body.value });
    expect((await lease(plane, await startJob(plane, { settings: { model: "other/m" } }))).model_key).toBeNull();
  });

  it("redacts first and later prompts, and a title that would end inside a value", async () => {
    const plane = await start();
    await store(plane, "TOKEN", TOKEN);
    const session = await submit(plane, { text: `${"x".repeat(49)}${TOKEN}` });
    await prompt(plane, session, { text: `Or ${btoa(TOKEN)}?` });
    expect((await read(plane, session)).title).toBe(`${"x".repeat(49)}[redacted…`);
    expect((await logOf(plane, session)).at(-1).text).toBe("Or [redacted:TOKEN]?");
  });

  it("rotates the key file, and says so when the file is gone instead of making another", async () => {
    const before = await start({ operator });
    const file = join(before.home, "secrets.key");
    await store(before, "TOKEN", TOKEN);
    const old = readFileSync(file, "utf8");
    const { key, secrets } = await rotate(before);
    expect([secrets, statSync(file).mode & 0o077, readFileSync(file, "utf8").slice(45)]).toEqual([1, 0, old]);
    const newest = readFileSync(file, "utf8").slice(0, 45);
    await before.close();

    const configured = await start({ operator, secrets: { keys: newest } });
    expect(await leaseAnew(configured)).toEqual({ TOKEN });
    await configured.close();

    rmSync(file);
    const logged: string[] = [];
    const plane = await start({ operator, log: pino({}, { write: (line) => logged.push(line) }) });
    const complaint = `key ${key}, which is not in this server's ${file}`;
    expect(logged.join()).toContain(complaint);
    for (const attempt of [() => store(plane, "NEW", TOKEN), () => rotate(plane), () => submit(plane)]) {
      await expect(attempt()).rejects.toThrow(complaint);
    }
    expect(existsSync(file)).toBe(false);

    await plane.admin.call("DELETE /v1/projects/{project}/secrets/{secret}", { project: "default", secret: "TOKEN" });
    await store(plane, "TOKEN", "set-once-more");
    expect(await leaseAnew(plane)).toEqual({ TOKEN: "set-once-more" });
  });
});

it("holds 100 secrets of the largest size, and no more", async () => {
  const plane = await startPlane();
  const value = (index: number) => newKey().repeat(200).slice(0, 8190) + String(index).padStart(2, "0");
  for (let index = 0; index < 99; index++) await store(plane, `S${index}`, value(index));
  const last = value(99);
  for (const text of [TOKEN, last]) await store(plane, "LAST", text);
  await expect(store(plane, "MORE", TOKEN)).rejects.toMatchObject(refused("too_large"));
  await expect(store(plane, "LAST", `${last}x`)).rejects.toThrow("at most 8 KiB");
  expect((await read(plane, await submit(plane, { text: last }))).title).toBe("[redacted:LAST]");
});

describe.skipIf(!hasPostgres)("replicas with homes of their own", () => {
  let postgres: Postgres;
  beforeAll(async () => {
    postgres = await startPostgres(["fsync=off"]);
  });
  afterAll(() => postgres.stop());

  async function replicas() {
    const databaseUrl = await postgres.createDatabase();
    const replica = (...keys: string[]) => {
      const log = pino({ enabled: false });
      return startPlane({
        databaseUrl,
        operator,
        log,
        home: temporaryHome(),
        secrets: { keys: keys.join() || undefined },
      });
    };
    return { databaseUrl, replica };
  }

  it("need no key until a secret is stored, and then name the one they lack", async () => {
    const { replica } = await replicas();
    const [one, two] = [await replica(), await replica()];
    const job = await startJob(one);
    expect((await lease(two, job)).secrets).toEqual({});

    await store(one, "TOKEN", TOKEN);
    await expect(lease(two, job)).rejects.toThrow(/key \w{8}, which is not in .*secrets\.key.*AGENT_SECRET_KEYS/);
    await expect(store(two, "OTHER", TOKEN)).rejects.toThrow("which is not in");
    expect(existsSync(join(two.home, "secrets.key"))).toBe(false);
    await expect(lease(await replica(newKey()), job)).rejects.toThrow("is not in this server's AGENT_SECRET_KEYS");
  });

  it("keep no signing key readable in the database, with a key or without", async () => {
    const { replica, databaseUrl } = await replicas();
    const key = newKey();
    const planes = [await replica(), await replica(), await replica(key), await replica(key)];
    for (const [index, plane] of planes.entries()) await lease(planes.at(index - 1)!, await startJob(plane));
    const rows = await query(databaseUrl, "select private_key from signing_keys order by created_at");
    expect(rows.map((row) => row.private_key)).toEqual([null, null, expect.stringMatching(/^\w{8}\.[\w+/=]+$/)]);
  });

  it("serve every lease and write while the key is changed", async () => {
    const { replica } = await replicas();
    const [old, fresh] = [newKey(), newKey()];
    const waiting = await replica(old);
    await store(waiting, "TOKEN", "the-first-value");
    await expect(rotate(waiting)).rejects.toThrow("Put a new key first");
    const job = await startJob(waiting);

    const one = await replica(fresh, old);
    await store(one, "TOKEN", TOKEN);
    expect((await lease(waiting, job)).secrets).toEqual({ TOKEN });

    const two = await replica(fresh, old);
    const use = async (index: number) => {
      await store(two, `S${index}`, TOKEN);
      expect((await lease(two, job)).secrets).toEqual({ TOKEN });
    };
    await Promise.all([use(1), use(2), use(3), rotate(one), use(4), use(5), use(6)]);
    // A submission opens every secret of its project.
    expect(await leaseAnew(await replica(fresh))).toEqual({ TOKEN });
  });

  it("give a job its own project's value, never one moved there in the database, and audit it all", async () => {
    const { replica, databaseUrl } = await replicas();
    const plane = await replica(newKey());
    await query(databaseUrl, "insert into projects (name, created_at) values ('web', 0), ('bare', 0)");
    await store(plane, "TOKEN", TOKEN);
    await store(plane, "TOKEN", "the-web-project's", "web");
    expect([await leaseAnew(plane, "web"), await leaseAnew(plane, "bare")]).toEqual([
      { TOKEN: "the-web-project's" },
      {},
    ]);

    const job = await startJob(plane, {}, { project: "bare" });
    await query(databaseUrl, "update secrets set scope = 'bare' where scope = 'web'");
    await expect(lease(plane, job)).rejects.toThrow("damaged or moved");
    await plane.admin.call("DELETE /v1/projects/{project}/secrets/{secret}", { project: "bare", secret: "TOKEN" });

    const entries = await query(databaseUrl, "select * from audit where action like 'secret.%' order by id");
    expect(entries.map(({ action, project }) => `${action} ${project}`)).toEqual([
      "secret.set default",
      "secret.set web",
      "secret.lease web",
      "secret.lease bare",
      "secret.remove bare",
    ]);
    expect(JSON.stringify(entries)).not.toContain(TOKEN);
  });
});
