import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { termsOf, wordsOf } from "../../control-plane/search/words.ts";
import { titleOf } from "../../control-plane/sessions/title.ts";
import { archiveOf, restoreTo, useStorages } from "../backup/rig.ts";
import { onEachDatabase, startPlane } from "../control-plane/databases.ts";
import { cancel, finished, notice, prompt, read, refused, said, startJob, submit } from "../control-plane/driver.ts";
import type { TestPlane } from "../support/control-plane.ts";
import { addProjects, addUser, auditOf } from "../team/team.ts";

const find = async ({ admin }: TestPlane, words: string) =>
  (await admin.call("GET /v1/search", { query: { words } })).sessions.map(({ id }) => id);
const rename = ({ admin }: TestPlane, session: string, title: string) =>
  admin.call("PUT /v1/sessions/{session}/title", { session, body: { title } });
const answer = (text: string) => ({ ...said(2), text }) as ReturnType<typeof said>;

test.each([
  ["Fix the failing test. It began on Monday.", "Fix the failing test"],
  ["\r\n## Why does **`parse_all`** fail?  \r\nSee below", "Why does parse_all fail?"],
  ["```ts\nconst a = 1;\n```\n- explain [this code](https://example.com):", "explain this code"],
  ["```\nnpm ERR! missing script\n```", "npm ERR! missing script"],
  ["Hi. Upgrade a library, e.g. zod, to v4.1. Thanks", "Hi. Upgrade a library, e.g. zod, to v4.1"],
  ["修复登录页面的错误。然后运行测试。", "修复登录页面的错误"],
  ["word ".repeat(40), `${"word ".repeat(12).trim()}…`],
  ["🚢".repeat(100), `${"🚢".repeat(59)}…`],
  ["???", "???"],
])("%j is titled %j", (text, title) => expect(titleOf(text)).toBe(title));

test("any text gives a short title, and is found by its own words, which hold no syntax", () => {
  fc.assert(
    fc.property(fc.string({ unit: "binary", maxLength: 200, size: "max" }), (text) => {
      expect(titleOf(text)).toMatch(/^.{0,60}$/u);
      const words = [...wordsOf(text)];
      expect(words).toEqual(expect.arrayContaining(termsOf(text).map(({ word }) => word)));
      for (const word of words) expect(word).toMatch(/^[\p{L}\p{M}\p{N}]+$/u);
    }),
    { seed: 6, numRuns: 300 },
  );
});

onEachDatabase((start) => {
  test("finds titles, prompts and answers as they arrive, and forgets a deleted session", async () => {
    const plane = await start();
    const { session, append } = await startJob(plane, { text: "Repair the Café authentication" });
    const other = await submit(plane, { text: "修复登录页面的错误，然后 repair tests" });
    expect((await find(plane, "REPAIR")).sort()).toEqual([session, other].sort());
    expect(await find(plane, "cookie")).toEqual([]);

    await append(answer("The cookie had expired."), notice("unsearched"), finished());
    expect(await find(plane, "cafe auth cookie")).toEqual([session]);
    expect(await find(plane, "repair")).toEqual([session, other]);
    for (const words of ["登录", "页", "登录页面 tests"]) expect(await find(plane, words)).toEqual([other]);
    for (const words of ["登页", "unsearched", "cookie 登录"]) expect(await find(plane, words)).toEqual([]);

    await prompt(plane, session, { text: "Now the refresh token" });
    expect(await find(plane, "refresh cookie")).toEqual([session]);
    await cancel(plane, session);
    await plane.admin.call("DELETE /v1/sessions/{session}", { session });
    expect(await find(plane, "repair")).toEqual([other]);
  });

  test("finds sessions that were all last changed in one millisecond", async () => {
    const plane = await start();
    const stopped = vi.spyOn(Date, "now").mockReturnValue(Date.now());
    const submitted = Promise.all(Array.from({ length: 100 }, (_, n) => submit(plane, { text: `twin${n}x` })));
    const sessions = await submitted.finally(() => stopped.mockRestore());
    expect(await find(plane, "twin99x")).toEqual([sessions[99]]);
  });

  test("a search's words are never syntax", async () => {
    const plane = await start();
    const session = await submit(plane, { text: "this or that, not near" });
    for (const words of ['"this', "this OR that", "NOT this", "NEAR(this that)", "!this & 'that':* \\ \0 -near%"]) {
      expect(await find(plane, words)).toEqual([session]);
    }
    expect(await find(plane, "this OR absent")).toEqual([]);
    for (const words of ["*", "x".repeat(201)])
      await expect(find(plane, words)).rejects.toMatchObject(refused("invalid"));
  });

  test("a session with no words, or with more than the index takes, stops no search", async () => {
    const plane = await start();
    await submit(plane, { text: "???" });
    const session = await submit(plane, { text: Array.from({ length: 120_000 }, (_, n) => `w${n}x`).join(" ") });
    expect([await find(plane, "w50000x"), await find(plane, "w119999x")]).toEqual([[session], []]);
  });

  test("finds only what the caller may see", async () => {
    const plane = await start();
    await addProjects(plane, "web", "other");
    const owner = (await addUser(plane, "owner", { web: "member" })).plane;
    const viewer = (await addUser(plane, "viewer", { web: "viewer" })).plane;
    const outsider = (await addUser(plane, "outsider", { other: "admin" })).plane;
    const [own, shared] = [await submit(owner), await submit(owner, {}, { shared: true })];
    expect((await find(owner, "fix")).sort()).toEqual([own, shared].sort());
    expect([await find(viewer, "fix"), await find(outsider, "fix")]).toEqual([[shared], []]);
    const lead = (await addUser(plane, "lead", { web: "admin", other: "viewer" })).plane;
    const loner = (await addUser(plane, "loner", {})).plane;
    expect([(await find(lead, "fix")).sort(), await find(loner, "fix")]).toEqual([[own, shared].sort(), []]);
  });

  test("a new title is redacted, audited and found in place of the last, and outlasts the run", async () => {
    const plane = await start();
    const { session, append } = await startJob(plane);
    const body = { kind: "stored", value: "a-value-to-hide" } as const;
    await plane.admin.call("PUT /v1/projects/{project}/secrets/{secret}", { project: "default", secret: "S", body });
    await rename(plane, session, "Alpha");
    expect(await find(plane, "alpha fix")).toEqual([session]);
    await rename(plane, session, " Beta\na-value-to-hide ");
    await append(finished());
    expect((await read(plane, session)).title).toBe("Beta [redacted:S]");
    expect([await find(plane, "alpha"), await find(plane, "beta fix")]).toEqual([[], [session]]);
    expect(await auditOf(plane, { action: "session.rename" })).toHaveLength(2);
    await expect(rename(plane, session, " ")).rejects.toMatchObject(refused("invalid"));
  });
});

const storages = Object.values(useStorages());

test("a restored database is searched like the original", async () => {
  for (const [index, newSource] of storages.entries()) {
    const [source, target] = [await newSource(), await storages.at(index - 1)!()];
    const plane = await startPlane(source);
    const session = await submit(plane, { text: "备份 survives" });
    await find(plane, "survives");
    await plane.stop();
    await (await startPlane(target)).stop();
    await restoreTo(target, await archiveOf(source));
    expect(await find(await startPlane(target), "备份 survives")).toEqual([session]);
  }
});
