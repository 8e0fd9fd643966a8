import { expect, it } from "vitest";
import { extensionsAfter } from "../../protocol/extensions.ts";
import { OperatorSettings } from "../../protocol/operator.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import { check } from "../../runner/egress/decide.ts";
import { egressToFetch } from "../../runner/jobs/repository.ts";
import { onEachDatabase } from "../control-plane/databases.ts";
import { type claim, finished, logOf, prompt, said, startJob, submit } from "../control-plane/driver.ts";
import type { TestPlane } from "../support/control-plane.ts";
import { addUser } from "../team/team.ts";

const codeOf = (command: string) => ({
  code: [{ hooks: [{ event: "PreToolUse" as const, command, timeout: 60 }], tools: [], mcp_servers: {} }],
});
const extensionsOf = (name: string) => ({ user: codeOf(name), project: codeOf(`${name}'s`), vouched: sha256Of(name) });
const inForce = async (plane: TestPlane, session: string) => (await logOf(plane, session)).reduce(extensionsAfter, {});

const url = "https://mcp.example/";
const signIn = ({ admin }: TestPlane, access_token: string) =>
  admin.call("PUT /v1/mcp-logins", {
    body: { url, login: { access_token, issuer: url, token_endpoint: url, client: { client_id: "c" } } },
  });
const tokenOf = async ({ client, session }: Awaited<ReturnType<typeof claim>>) =>
  (await client.call("POST /v1/jobs/{session}/mcp-logins", { session, body: { url } })).login?.access_token;

onEachDatabase((start) => {
  it("keeps the owner's extensions and sign-ins to the owner, in a shared session and its forks", async () => {
    const plane = await start();
    const { plane: guest } = await addUser(plane, "guest", { default: "member" });
    await signIn(plane, "the owner's token");
    await signIn(guest, "the guest's token");
    const job = await startJob(plane, { settings: { extensions: extensionsOf("owner") } }, { shared: true });
    const { session } = job;
    expect(await tokenOf(job)).toBe("the owner's token");

    const { seq } = await prompt(guest, session, { settings: { extensions: extensionsOf("guest") } });
    expect(await inForce(plane, session)).toEqual(extensionsOf("owner"));
    expect(await tokenOf(job)).toBeUndefined();
    const asked = { session, body: { packs: [sha256Of("private")] } };
    expect(await guest.admin.call("POST /v1/sessions/{session}/extensions", asked)).toEqual({ missing: [] });

    await job.append(said(seq), finished());
    const forkBy = async (who: TestPlane) =>
      inForce(who, (await who.admin.call("POST /v1/sessions/{session}/forks", { session, body: {} })).session_id);
    expect(await forkBy(plane)).toEqual(extensionsOf("owner"));
    expect(await forkBy(guest)).toEqual({ project: extensionsOf("owner").project });
  });

  it("gives a fork's pull request no sign-in and no search key", async () => {
    const web_search = { provider: "brave", api_key: "the search key" };
    const plane = await start({ operator: OperatorSettings.parse({ model: "openai/scripted", web_search }) });
    await signIn(plane, "the owner's token");
    const workspace = { kind: "git", url: "https://git.example/app.git" } as const;
    const own = await startJob(plane, {}, { workspace });
    expect([own.job.web_search, await tokenOf(own)]).toEqual([web_search, "the owner's token"]);
    const foreign = await startJob(plane, {}, { workspace: { ...workspace, foreign: true } });
    expect([foreign.job.web_search, await tokenOf(foreign)]).toEqual([undefined, undefined]);
  });

  it("opens a private address to a fork's code only by a rule that says so, and to fetch that code", async () => {
    const allow = [{ host: "10.0.0.0/24" }, { host: "10.0.1.1", public_only: false }, { host: "docs.example" }];
    const registries = [{ kind: "npm", url: "https://10.0.2.1/npm" }];
    const policy = { egress: { allow, registries } };
    const plane = await start({ operator: OperatorSettings.parse({ model: "openai/scripted", policy }) });
    async function reach(foreign?: true) {
      const workspace = { kind: "git", url: "https://10.0.0.1/app.git", foreign } as const;
      const { job } = await startJob(plane, {}, { workspace });
      const allows = (egress: any) => (host: string) => check(egress, `https://${host}/npm/a`).verdict === "allow";
      const refusal = JSON.stringify(check(job.policy.egress, "https://10.0.0.1/"));
      expect(refusal.includes("is public_only in this session")).toBe(foreign === true);
      return {
        sandbox: ["10.0.0.1", "10.0.1.1", "10.0.2.1", "docs.example"].filter(allows(job.policy.egress)),
        fetches: ["10.0.0.1", "10.0.0.2"].filter((host) => allows(egressToFetch(job, workspace, host))(host)),
      };
    }
    expect(await reach()).toEqual({
      sandbox: ["10.0.0.1", "10.0.1.1", "10.0.2.1", "docs.example"],
      fetches: ["10.0.0.1", "10.0.0.2"],
    });
    expect(await reach(true)).toEqual({ sandbox: ["10.0.1.1", "docs.example"], fetches: ["10.0.0.1"] });
  });

  it("stores a pack once for the sessions of one source, and lends it to no other", async () => {
    const plane = await start();
    const [bytes, packs] = [Buffer.from("[]"), [sha256Of("[]")]];
    const ofRepository = (name: string) => submit(plane, {}, { workspace: { kind: "git", url: `${url}${name}.git` } });
    const missing = async (session: string) =>
      (await plane.admin.call("POST /v1/sessions/{session}/extensions", { session, body: { packs } })).missing;
    const [first, second, other] = [await ofRepository("a"), await ofRepository("a"), await ofRepository("b")];
    expect(await missing(first)).toEqual(packs);
    const send = () =>
      plane.admin.call("POST /v1/sessions/{session}/extensions/files", { session: first, body: bytes });
    await Promise.all([send(), send()]);
    expect([await missing(first), await missing(second), await missing(other)]).toEqual([[], [], packs]);
    for (const session of [first, second])
      expect((await logOf(plane, session)).flatMap(({ artifact }) => artifact?.sha256 ?? [])).toEqual(packs);
  });
});
