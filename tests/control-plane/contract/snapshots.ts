import { text } from "node:stream/consumers";
import { expect, it } from "vitest";
import type { Start } from "../databases.ts";
import { claim, finished, logOf, prompt, refused, startJob, submit, typesOf } from "../driver.ts";

const tree = (key: string) => ({ workspace: { kind: "tree", key: key.repeat(64), name: "app" } }) as const;
const snapshotOf = (commit: string, ...packs: string[]) => ({
  commit: commit.repeat(40),
  head: null,
  branch: null,
  shallow: [],
  packs,
});
const PUT = "PUT /v1/sessions/{session}/snapshot";

export function snapshotContract(start: Start) {
  it("takes one snapshot for each prompt that promised one", async () => {
    const plane = await start();
    const { session, client, append } = await startJob(plane, {}, tree("a"));
    const put = (commit: string) => plane.admin.call(PUT, { session, body: snapshotOf(commit) });
    expect((await logOf(plane, session))[1].awaits_snapshot).toBe(true);
    await expect(client.call(PUT, { session, body: snapshotOf("1") })).rejects.toMatchObject(refused("forbidden"));
    await put("1");
    await put("1");
    await expect(put("2")).rejects.toMatchObject(refused("conflict"));
    await expect(prompt(plane, session, { sends_snapshot: true })).rejects.toMatchObject(refused("conflict"));
    await append(finished());
    await prompt(plane, session, { sends_snapshot: true });
    await put("1");
    expect((await typesOf(plane, session)).slice(3)).toEqual(["snapshot", "run_finished", "prompt", "snapshot"]);
  });

  it("does not run a session whose files never arrived on an empty workspace", async () => {
    const plane = await start();
    const { session, append } = await startJob(plane, {}, tree("a"));
    await append(finished("failed"));
    await expect(prompt(plane, session)).rejects.toThrow(/before its files arrived/);
    await prompt(plane, session, { sends_snapshot: true });
  });

  it("shares packs, the newest snapshot and the volume within a source, and not beyond it", async () => {
    const plane = await start();
    const session = await submit(plane, {}, tree("a"));
    const send = () => plane.admin.call("POST /v1/sessions/{session}/packs", { session, body: Buffer.from("PACK") });
    const [{ pack }, again] = await Promise.all([send(), send()]);
    expect(again).toEqual({ pack });
    const body = snapshotOf("1", pack);
    await plane.admin.call(PUT, { session, body });
    const first = await claim(plane);
    const [same, other] = [await startJob(plane, {}, tree("a")), await startJob(plane, {}, tree("b"))];

    const newest = (session: string) => plane.admin.call("GET /v1/sessions/{session}/snapshot", { session });
    const fetchPack = ({ client, session }: typeof same) =>
      client.download("GET /v1/sessions/{session}/packs/{pack}", { session, pack });
    expect(same.job.volume_key).toBe(first.job.volume_key);
    expect(await newest(same.session)).toEqual({ snapshot: body });
    expect(await text(await fetchPack(same))).toBe("PACK");
    expect(other.job.volume_key).not.toBe(first.job.volume_key);
    expect(await newest(other.session)).toEqual({ snapshot: null });
    await expect(fetchPack(other)).rejects.toMatchObject(refused("not_found"));
    await expect(plane.admin.call(PUT, { session: other.session, body })).rejects.toMatchObject(refused("invalid"));
  });

  it("takes a git session's snapshot from its job", async () => {
    const plane = await start();
    const { session, client } = await startJob(plane, {}, { workspace: { kind: "git", url: "https://git.test/a" } });
    await client.call(PUT, { session, body: snapshotOf("1") });
    await client.call(PUT, { session, body: snapshotOf("1") });
    expect((await logOf(plane, session)).slice(3)).toMatchObject([{ snapshot: snapshotOf("1") }]);
  });
}
