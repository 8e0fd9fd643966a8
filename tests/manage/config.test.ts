import { chmodSync, lstatSync, readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { descriptions } from "../../cli/config/descriptions.ts";
import { configSchema, parseKey, settingsIn } from "../../cli/config/keys.ts";
import { parseConfig } from "../../cli/config/parse.ts";
import { type Change, withChanges } from "../../cli/config/save.ts";
import { writeFiles } from "../support/agent.ts";
import { Laptop } from "./laptop.ts";

function ownLaptop() {
  const laptop = new Laptop();
  onTestFinished(() => laptop.close());
  return laptop;
}

const MINE = `# Mine.
mode: auto # for now

# Tight.
limits:
    steps: 5
include: [a, b]
model: "openai/gpt-5"
`;
const changed = (text: string, ...changes: Change[]) => withChanges(text, "config.yaml", changes);

test.each([
  ["LF", (text: string) => text],
  ["CRLF and a BOM", (text: string) => `\ufeff${text.replaceAll("\n", "\r\n")}`],
])("a change keeps comments, order and style, with %s", (_name, saved) => {
  const edit = (key: string, value?: unknown) => changed(saved(MINE), [key.split("."), value]);
  expect(edit("mode", "default")).toBe(saved(MINE.replace("auto", "default")));
  expect(edit("include", ["c"])).toBe(saved(MINE.replace("a, b", "c")));
  expect(edit("limits.seconds", 9)).toBe(saved(MINE.replace("5\n", "5\n    seconds: 9\n")));
  expect(edit("limits.steps")).toMatch(/# Mine\.\s+mode: auto # for now\s+# Tight\.\s+include/);
  expect(edit("mode")).toMatch(/^\ufeff?# Mine\.\s+# Tight\.\s+limits/);
});

test("after any changes the file holds just what was last set, and its first comment", () => {
  const key = fc.constantFrom("limits.steps", "limits.seconds", "sandbox.cpus", "setup_seconds");
  const edits = fc.array(fc.tuple(key, fc.option(fc.integer({ min: 1, max: 99 }), { nil: undefined, freq: 2 })));
  const start = fc.constantFrom("# First.\n", "# First.\nlimits:\n  # steps: 3\n", "# First.\n\nsandbox: {}\n");
  fc.assert(
    fc.property(start, edits, (first, edits) => {
      const text = edits.reduce((text, [key, value]) => changed(text, [key.split("."), value]), first);
      const config = parseConfig(text, "config.yaml");
      expect(text).toContain("# First.");
      for (const [key, value] of new Map(edits)) {
        expect(key.split(".").reduce((section: any, part) => section?.[part], config)).toBe(value);
      }
    }),
    { seed: 6, numRuns: 200 },
  );
});

test("the schema describes every top-level setting, and no description is left over", () => {
  const settings = new Map(settingsIn(configSchema()));
  expect(
    [...settings].filter(([key, { description }]) => !key.includes(".") && !description).map(([key]) => key),
  ).toEqual([]);
  expect(Object.keys(descriptions).filter((key) => !settings.has(key))).toEqual([]);
  expect(settings.get("limits.steps")).toMatchObject({ type: "integer", default: 500 });
  expect(parseKey("prices.openai/gpt-4.1.input")).toEqual(["prices", "openai/gpt-4.1", "input"]);
});

test("init, set, get and unset make a file that points at its schema, and refuse what could not be used", async () => {
  const laptop = ownLaptop();
  const config = (...args: string[]) => laptop.run(["config", ...args]);
  const text = () => readFileSync(join(laptop.home, "config.yaml"), "utf8");
  await config("init");
  await config("set", "limits.steps", "7");
  await config("set", "check", "make a: b # c");
  await config("init");
  expect(parseConfig(text(), "")).toEqual({ limits: { steps: 7 }, check: "make a: b # c" });
  const [[, schema], ...others] = text().matchAll(/^# yaml-language-server: \$schema=(.*)/gm);
  expect([readFileSync(join(laptop.home, schema), "utf8"), others]).toEqual([(await config("schema")).stdout, []]);

  const before = text();
  expect(await config("set", "limits.steps", "0")).toMatchObject({ code: 2, stderr: expect.stringContaining(">=1") });
  expect((await config("set", "limits.step", "1")).stderr).toContain("limits has: seconds, steps, tokens.");
  expect(text()).toBe(before);
  expect(await config("get", "limits.steps")).toMatchObject({ stdout: "7\n", stderr: "From: user\n" });
  await config("unset", "limits.steps");
  expect(await config("get", "limits.steps")).toMatchObject({ stdout: "500\n", stderr: "From: default\n" });
  expect(await config("get", "image")).toMatchObject({ code: 1, stdout: "" });
});

test("each value says where it came from, and the user's own change keeps a project trusted", async () => {
  const laptop = ownLaptop();
  const providers = (more: object) => ({ own: { base_url: "http://127.0.0.1:1/v1", ...more } });
  laptop.configure({ model: "a/b", include: ["mine"], providers: providers({ idle_seconds: 5 }) });
  const theirs = { mode: "auto", image: "node:24", include: ["theirs"], providers: providers({}) };
  const cwd = laptop.project({ ".agent/config.yaml": JSON.stringify(theirs) });
  const run = (...args: string[]) => laptop.run(args, { cwd, env: { AGENT_MODEL: "c/d" } });
  const listed = async () =>
    (await run("config", "list", "--json")).events
      .filter(({ key }) => /^(model?|image|include|.*idle_seconds)$/.test(key))
      .map((setting) => Object.values(setting).join(" "));

  expect(await listed()).toEqual([
    "image node:24 project",
    "include mine user",
    "include theirs project untrusted",
    "mode default default",
    "mode auto project untrusted",
    "model c/d environment",
    "providers.own.idle_seconds 5 user",
  ]);
  expect((await run("config", "set", "--project", "mode", "accept-edits")).stderr).toContain("agent trust grant");
  await run("trust", "grant");
  await run("config", "set", "--project", "mode", "auto");
  expect((await listed()).slice(1)).toEqual([
    "include mine user",
    "include theirs project",
    "mode auto project",
    "model c/d environment",
    "providers.own.idle_seconds 180 default",
  ]);
  expect((await run("config", "set", "model", "e/f")).stderr).toContain("from the environment goes over it");
});

test.skipIf(process.platform === "win32")(
  "the user's link and mode are kept, and a project's link is refused",
  async () => {
    const laptop = ownLaptop();
    const [real, link] = [join(laptop.home, "dotfiles/mine.yaml"), join(laptop.home, "config.yaml")];
    writeFiles(laptop.home, { "dotfiles/mine.yaml": "", "elsewhere/kept": "" });
    chmodSync(real, 0o640);
    symlinkSync(real, link);
    await laptop.run(["config", "set", "mode", "auto"]);
    expect([readFileSync(real, "utf8"), statSync(real).mode & 0o777]).toEqual(["mode: auto\n", 0o640]);
    expect(lstatSync(link).isSymbolicLink()).toBe(true);

    const cwd = laptop.project();
    symlinkSync(join(laptop.home, "elsewhere"), join(cwd, ".agent"));
    expect((await laptop.run(["config", "init", "--project"], { cwd })).code).toBe(2);
    expect(readdirSync(join(laptop.home, "elsewhere"))).toEqual(["kept"]);
  },
);
