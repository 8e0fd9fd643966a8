import fc from "fast-check";
import { expect, it } from "vitest";
import { OperatorSettings } from "../../protocol/operator.ts";
import { Policy } from "../../protocol/policy.ts";
import { RepositoryPolicy, withRepository } from "../../protocol/repository-policy.ts";
import { addressRefusal, check, unresolvedRefusal } from "../../runner/egress/decide.ts";
import { onEachDatabase } from "../control-plane/databases.ts";
import { cancel, claim, prompt, refused, startJob, submit } from "../control-plane/driver.ts";
import type { TestPlane } from "../support/control-plane.ts";
import { addProjects, addUser, auditOf, setRole, tokenFor } from "./team.ts";

const listed = async (plane: TestPlane, query = {}) =>
  (await plane.admin.call("GET /v1/sessions", { query })).sessions.map(({ id }) => id).sort();

onEachDatabase((start) => {
  it("lists only the sessions that a user may see, and chooses their usual project", async () => {
    const plane = await start();
    await addProjects(plane, "web", "api");
    const [owner, viewer, lead, outsider, nobody] = [
      await addUser(plane, "owner", { web: "member" }),
      await addUser(plane, "viewer", { web: "viewer" }),
      await addUser(plane, "lead", { web: "admin" }),
      await addUser(plane, "outsider", { api: "admin" }),
      await addUser(plane, "nobody"),
    ];
    const [hidden, shared] = [await submit(owner.plane), await submit(owner.plane, {}, { shared: true })];
    const both = [hidden, shared].sort();
    const lists = await Promise.all([owner, viewer, lead, outsider, nobody].map((user) => listed(user.plane)));
    expect(lists).toEqual([both, [shared], both, [], []]);
    expect(await listed(viewer.plane, { prefix: hidden })).toEqual([]);
    await expect(listed(viewer.plane, { before: hidden })).rejects.toMatchObject(refused("not_found"));

    await expect(submit(nobody.plane)).rejects.toThrow(/in no project/);
    await expect(submit(plane, {}, { project: "typo" })).rejects.toMatchObject(refused("not_found"));
    await setRole(plane, "api", "owner", "member");
    await expect(submit(owner.plane)).rejects.toThrow("several projects (api, web)");
    await setRole(plane, "default", "owner", "member");
    const session = await submit(owner.plane);
    expect(await owner.client.call("GET /v1/sessions/{session}", { session })).toMatchObject({ project: "default" });
  });

  it("keeps volumes, packs and `always` answers within a project, and the answers with whoever gave them", async () => {
    const plane = await start();
    await addProjects(plane, "web", "api");
    const owner = await addUser(plane, "owner", { web: "member", api: "member" });
    const member = await addUser(plane, "member", { web: "member" });
    const workspace = { kind: "git", url: "https://example.com/app.git" } as const;
    const begin = (user: typeof owner, project: string) =>
      startJob(user.plane, {}, { workspace, project, shared: true });

    const { job, session, client, append } = await begin(owner, "web");
    const { pack } = await client.call("POST /v1/sessions/{session}/packs", { session, body: Buffer.from("pack") });
    for (const user of [owner, member]) {
      const subject = { kind: "host", host: `${user.user}.example`, port: 443 } as const;
      await append({ type: "approval_requested", approval_id: user.user, subject, reason: "unlisted" });
      const answer = { session, approval: user.user, body: { answer: "always" } } as const;
      await user.client.call("POST /v1/sessions/{session}/approvals/{approval}", answer);
    }

    const [again, elsewhere, theirs] = [
      await begin(owner, "web"),
      await begin(owner, "api"),
      await begin(member, "web"),
    ];
    expect(
      [again, elsewhere, theirs].map((other) => [other.job.granted, other.job.volume_key === job.volume_key]),
    ).toEqual([
      [["host owner.example:443"], true],
      [[], false],
      [["host member.example:443"], false],
    ]);
    const fetchPack = (from: typeof again) =>
      from.client.download("GET /v1/sessions/{session}/packs/{pack}", { session: from.session, pack });
    (await fetchPack(again)).resume();
    await expect(fetchPack(elsewhere)).rejects.toMatchObject(refused("not_found"));

    const { grants } = await owner.client.call("GET /v1/projects/{project}/grants", { project: "web" });
    expect(grants).toMatchObject([{ user: "owner", subject: "host owner.example:443" }]);
    await owner.client.call("DELETE /v1/projects/{project}/grants/{grant}", { project: "web", grant: grants[0].id });
    expect((await begin(owner, "web")).job.granted).toEqual([]);
  });

  it("gives a confined runner only its projects' jobs, without holding up the runners that wait behind it", async () => {
    const plane = await start();
    await addProjects(plane, "web", "api");
    const web = await tokenFor(plane, { kind: "runner", projects: ["web"] });
    const api = await tokenFor(plane, { kind: "runner", projects: ["api"] });
    const unclaimed = await submit(plane);
    const [forWeb, forApi] = [claim(web.plane), claim(api.plane)];
    await expect.poll(async () => (await plane.admin.call("GET /v1/runners", {})).runners).toHaveLength(2);
    const second = await submit(plane, {}, { project: "api" });
    expect((await forApi).session).toBe(second);
    const first = await submit(plane, {}, { project: "web" });
    expect((await forWeb).session).toBe(first);

    const { id: runner } = await plane.runner.call("POST /v1/runners", { body: { name: "any", slots: 1 } });
    const { job } = await plane.runner.call("POST /v1/runners/{runner}/claim", { runner });
    expect(job?.session_id).toBe(unclaimed);
    for (const borrowed of [
      () => web.client.call("POST /v1/runners/{runner}/claim", { runner }),
      () => web.client.call("POST /v1/runners/{runner}/renew", { runner, body: { token: job!.token } }),
    ]) {
      await expect(borrowed()).rejects.toMatchObject(refused("not_found"));
    }
  });

  it("runs a project under its own policy, with a repository's additions only while they are trusted", async () => {
    const policy = { egress: { allow: [{ host: "server.example" }] } };
    const plane = await start({ operator: OperatorSettings.parse({ model: "openai/scripted", policy }) });
    await addProjects(plane, "web");
    const [project, config] = ["web", "a".repeat(64)];
    const own = { egress: { allow: [{ host: "web.example" }] }, permissions: { widest_mode: "default" as const } };
    await plane.admin.call("PUT /v1/projects/{project}/policy", { project, body: { policy: own } });
    await expect(submit(plane, { settings: { mode: "auto" } }, { project })).rejects.toThrow(/no mode wider/);

    const hostsIn = async (project: string, repository_config = config) => {
      const { job } = await startJob(plane, {}, { project, repository_config });
      const query = { config: repository_config };
      const shown = await plane.admin.call("GET /v1/projects/{project}/policy", { project, query });
      expect(shown.policy).toEqual(job.policy);
      return job.policy.egress.allow.map(({ host }) => host);
    };
    const trust = (config: string, policy: object = { egress: { allow: [{ host: "repo.example" }] } }) =>
      plane.admin.call("PUT /v1/projects/{project}/trust/{config}", {
        project,
        config,
        body: { repository: "app", policy },
      });
    expect(await hostsIn("web")).toEqual(["web.example"]);
    await trust(config);
    expect(await hostsIn("web")).toEqual(["web.example", "repo.example"]);
    expect(await hostsIn("default")).toEqual(["server.example"]);
    expect(await hostsIn("web", "b".repeat(64))).toEqual(["web.example"]);
    await trust("b".repeat(64));
    expect(await hostsIn("web")).toEqual(["web.example"]);
    for (const lifting of [
      { images: ["*"] },
      { egress: { unlisted: "ask" } },
      { permissions: { widest_mode: "auto" } },
    ]) {
      await expect(trust(config, lifting)).rejects.toMatchObject(refused("invalid"));
    }
    await plane.admin.call("PUT /v1/projects/{project}/policy", { project, body: { policy: null } });
    expect(await hostsIn("web")).toEqual(["server.example"]);
  });

  it("records who did what and nothing that failed, and shows a project's admin only that project", async () => {
    const plane = await start();
    await addProjects(plane, "web");
    const lead = await addUser(plane, "lead", { web: "admin" });
    const session = await submit(lead.plane);
    await lead.client.call("PUT /v1/sessions/{session}/sharing", { session, body: { shared: true } });
    await expect(prompt(lead.plane, session, { sends_snapshot: true })).rejects.toMatchObject(refused("conflict"));
    await cancel(lead.plane, session, "Wrong task");
    await cancel(lead.plane, session);
    await plane.admin.call("POST /v1/keys/rotate", {});

    const all = await auditOf(plane);
    expect(all.map(({ actor, action }) => `${actor} ${action}`)).toEqual([
      "admin project.add",
      "admin user.add",
      "admin member.set",
      "admin token.create",
      "lead session.prompt",
      "lead session.share",
      "lead session.cancel",
      "admin signing_key.rotate",
    ]);
    expect(all[6]).toMatchObject({
      token: lead.id,
      target: session,
      project: "web",
      details: { reason: "Wrong task" },
    });
    expect(JSON.stringify(all)).not.toContain(lead.token);
    expect(await auditOf(lead.plane)).toEqual(all.filter(({ project }) => project === "web"));
    for (const query of [
      { actor: "lead" },
      { action: "session" },
      { target: session },
      { before: all[7].id, limit: 3 },
    ]) {
      expect(await auditOf(plane, query)).toEqual(all.slice(4, 7));
    }
    expect(await auditOf(plane, { action: "sess" })).toEqual([]);
    const { at } = all[4];
    expect(await auditOf(plane, { since: at, until: at + 1 })).toEqual(all.filter((entry) => entry.at === at));
  });
});

it("lets no rule of a repository open a private address or undo a denial", () => {
  const operators = Policy.parse({ egress: { deny: [{ host: "denied.example" }] } });
  const hosts = ["*", "*.example", "db.example", "db", "denied.example", "10.0.0.0/8", "10.0.0.5", "127.0.0.1", "::1"];
  const rule = fc.record({ host: fc.constantFrom(...hosts), public_only: fc.constantFrom(false, undefined) });
  fc.assert(
    fc.property(fc.array(rule), (allow) => {
      const { egress } = withRepository(operators, RepositoryPolicy.parse({ egress: { allow } }));
      for (const target of ["denied.example", "10.0.0.5", "127.0.0.1", "::1"]) {
        expect(check(egress, target).verdict).toBe("deny");
      }
      expect(addressRefusal(egress, { host: "db.example", port: 443 }, "10.0.0.5")).toMatch(/not a public address/);
      expect(unresolvedRefusal(egress, { host: "db", port: 443 })).toMatch(/internal name/);
      const named = allow.some(({ host }) => hosts.slice(0, 3).includes(host));
      expect(check(egress, "db.example").verdict).toBe(named ? "allow" : "ask");
    }),
    { seed: 1 },
  );
});
