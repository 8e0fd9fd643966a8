import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import Libsql from "libsql";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { Command, Machine } from "../support/agent.ts";
import { available } from "../support/programs.ts";
import { answer, ownMachine, script } from "../support/scenario.ts";
import { openTerminal } from "../support/terminal.ts";

const machine = new Machine();
afterAll(() => machine.close());

const secrets = (args: string[], input?: string) => machine.run(["secrets", ...args], { input });

/** The model takes only its own key, so an answer shows that `set` gave exactly that value. */
async function answersWithKey(on: Machine, set: (key: string) => Promise<unknown>) {
  const model = await script(answer("Hello."));
  on.configure({ model: "team/m", providers: { team: { base_url: model.url, api_key_secret: "KEY" } } });
  await set(model.env.OPENAI_API_KEY);
  expect(await on.run(["exec", "Go."], { cwd: on.project() })).toMatchObject({ code: 0, stdout: "Hello.\n" });
}

test("sets, lists, rotates and removes, and never prints a value", async () => {
  await answersWithKey(machine, async (key) => {
    await secrets(["set", "KEY", "--model-key"], `\ufeff${key}\r\n`);
    await secrets(["set", "NPM_TOKEN"], "value-of-the-token\n");
    expect((await secrets(["rotate-key"])).stderr).toMatch(/^Encrypted 2 stored secrets with key \w{8}\./);
  });
  expect((await secrets(["list"])).stdout).toMatch(/^NAME +KEPT +SET BY +ON\nNPM_TOKEN +stored +admin +[\d-]+\n$/);
  expect((await secrets(["list", "--json"])).events).toEqual([
    { name: "NPM_TOKEN", kind: "stored", reference: null, updated_by: "admin", updated_at: expect.any(Number) },
  ]);
  expect((await secrets(["rm", "NPM_TOKEN"])).code).toBe(0);
  expect(await secrets(["rm", "NPM_TOKEN"])).toMatchObject({ code: 1, stderr: expect.stringContaining("There is no") });
});

test("a run that names no secret asks for none", async () => {
  const leases = () => {
    const database = new Libsql(join(machine.home, "local/drydock.db"));
    const rows = database.prepare("select id from audit where action = 'secret.lease'").all();
    database.close();
    return rows.length;
  };
  await answersWithKey(machine, (key) => secrets(["set", "KEY", "--model-key"], key));
  const before = leases();
  const { env } = await script(answer());
  expect((await machine.run(["exec", "Go."], { cwd: machine.project(), env })).code).toBe(0);
  expect([before > 0, leases()]).toEqual([true, before]);
});

test.each([
  [["A", "the-value-itself"], "", "never an argument"],
  [["A=the-value-itself"], "", "no value after it"],
  [["A"], "\n", "under 8 characters"],
  [["A"], "x".repeat(100_000), "too long"],
  [["A", "--vault", "secret/no-field"], "", "MOUNT/PATH#FIELD"],
])("refuses set %j", async (args, input, complaint) => {
  const { code, stderr } = await secrets(["set", ...args], input);
  expect([code, stderr]).toEqual([2, expect.stringContaining(complaint)]);
  expect(stderr).not.toContain("the-value-itself");
});

test.skipIf(!available("tmux"))("a value typed at a terminal is not shown", async () => {
  await answersWithKey(machine, async (key) => {
    const terminal = openTerminal(machine);
    terminal.agent("secrets set KEY --model-key");
    await terminal.output.printed(/not shown\): /);
    terminal.keys(`${key}x`, "BSpace", "Enter");
    await terminal.output.printed(/Set KEY[\s\S]*exit 0/);
    terminal.agent("secrets set KEY --model-key");
    await terminal.output.printed(/(not shown[\s\S]*){2}/);
    terminal.keys("half-a-value", "C-c");
    await terminal.output.printed(/nothing has changed[\s\S]*exit 2/);
    expect(terminal.output.stdout).not.toMatch(/sk-test|half-a-value/);
  });
});

const hasSecretService = ["dbus-daemon", "gnome-keyring-daemon", "secret-tool"].every(available);

test.skipIf(!hasSecretService)("a run reads its key from the Secret Service", async () => {
  const own = ownMachine();
  const address = `unix:path=${join(own.root, "bus")}`;
  Object.assign(own.env, { DBUS_SESSION_BUS_ADDRESS: address, XDG_RUNTIME_DIR: own.root });
  const { env } = own;
  const bus = new Command(["dbus-daemon", "--session", "--nofork", "--print-address", `--address=${address}`], { env });
  onTestFinished(async () => void (await bus.stop()));
  await bus.printed(/guid=/);
  // It leaves the foreground once it is unlocked, and ends with the bus.
  execFileSync("gnome-keyring-daemon", ["--unlock", "--components=secrets"], { env, input: "passphrase" });

  const refer = () => own.run(["secrets", "set", "KEY", "--model-key", "--keychain", "https://team.test/me"]);
  await answersWithKey(own, async (key) => {
    expect((await refer()).stderr).toContain("has no such entry");
    const entry = ["service", "https://team.test", "username", "me"];
    execFileSync("secret-tool", ["store", "--label=Key", ...entry], { env, input: key });
    expect((await refer()).code).toBe(0);
    expect(readFileSync(join(own.home, "local/drydock.db-wal")).includes(key)).toBe(false);
  });
});
