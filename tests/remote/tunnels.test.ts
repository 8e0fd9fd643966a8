import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { connect } from "node:net";
import { buffer } from "node:stream/consumers";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { importBusybox } from "../images/fixtures.ts";
import type { Command } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { scriptedModel } from "../support/model.ts";
import { hasPostgres, type Postgres, startPostgres } from "../support/postgres.ts";
import { available } from "../support/programs.ts";
import { ofType } from "../support/scenario.ts";
import { openUi, RESTORED } from "../tui/ui.ts";
import { clientOf, eventIn, logOf, obey, read } from "./rig.ts";

const PROMPT = /\$\s*$/;
/** Echoes what it is sent; to "flood" it writes without end, and to "count" it says how much it could write. */
const SERVER = `let flood;
require("net").createServer({ allowHalfOpen: true }, (socket) => socket.on("error", () => {}).once("data", (first) => {
  if (String(first) === "count") return socket.end(String(flood.bytesWritten));
  if (String(first) !== "flood") return socket.write(first), socket.pipe(socket);
  flood = socket;
  const pump = () => { while (socket.write(Buffer.alloc(65536))); };
  socket.on("drain", pump), pump();
})).listen(3000, "127.0.0.1", () => console.log("listening"));`;

/** The runner talks to one replica, and the user's tunnels go through the other. */
describe.skipIf(!hasPostgres)("tunnels", () => {
  let model: Awaited<ReturnType<typeof scriptedModel>>;
  let postgres: Postgres;
  let [main, edge]: Cluster[] = [];
  let edgeProcess: Command;
  let runner: Command;

  beforeAll(async () => {
    [model, postgres] = await Promise.all([scriptedModel(Array(20).fill(obey)), startPostgres()]);
    [main, edge] = [1, 2].map(() => new Cluster({ ...model.env, DATABASE_URL: postgres.url }));
    main.server.configure({ sleep_after_seconds: 0.2, policy: { images: ["drydock-test/*"] } });
    await main.serve();
    [edgeProcess, runner] = await Promise.all([edge.serve(), main.addRunner()]);
  });
  afterAll(async () => {
    await Promise.all([edge.close(), main.close(), model.close()]);
    await postgres.stop();
  });

  async function session(...args: string[]) {
    const cwd = main.user.project({ "a.txt": "a\n", "server.js": SERVER });
    const { result } = await main.run(["exec", "--auto", "--json", ...args, "echo agent > b.txt"], { cwd });
    expect(result.status, result.error).toBe("finished");
    return { id: result.session_id as string, cwd };
  }

  async function openShell(id: string, env = {}) {
    const ui = openUi(edge.user, `shell --remote ${edge.url} ${id}`, { env });
    await ui.shows(/workspace/, PROMPT);
    return { ...ui, type: (line: string) => ui.keys(line, "Enter") };
  }

  test("a shell wakes an idle session, is a real terminal, and its changes are kept and told", async () => {
    const { id, cwd } = await session();
    const asked = model.requests.length;
    const { type, keys, shows, tmux, modes, output } = await openShell(id);

    keys("cho $(cat b.txt) $(stty size)", "C-a", "e", "Enter");
    await shows("agent 30 80");
    type("sh -c 'echo sleeping$?; exec sleep 600'");
    await shows("sleeping0");
    keys("C-c");
    await shows("^C", PROMPT);
    tmux("resize-window", "-x", "100", "-y", "40");
    type('until [ "$(stty size)" = "40 100" ]; do sleep 0.1; done; echo resized$?');
    await shows("resized0");
    type("sh -c 'echo waiting$?; exec sleep 600'");
    await shows("waiting0");
    keys("C-z");
    await shows(/Stopped.*sleep/);
    // Bash refuses to exit until it has seen a stopped job end.
    type("printf '\\033]52;c;c2VjcmV0\\007'; kill -9 %1; disown -a; echo user >> a.txt");
    // It is stored while the shell is still open.
    await eventIn(clientOf(main.url), id, (event) => event.type === "notice" && event.text.includes("a.txt"));
    type("echo last > c.txt; printf '\\033[?1049h\\033[?7l'; exit 7");
    await shows(/^exit 7\n/m, "Get the changes with: agent pull");
    expect(await modes()).toBe(RESTORED);
    expect(output.stdout).not.toContain("\x1b]");
    expect(model.requests.length).toBe(asked);

    await main.run(["pull", id], { cwd });
    expect([read(cwd, "a.txt"), read(cwd, "c.txt")]).toEqual(["a\nuser\n", "last\n"]);
    await main.run(["exec", "--session", id, "say so"]);
    expect(JSON.stringify(model.requests.at(-1))).toMatch(/The user changed these files.*a\.txt.*c\.txt/);
    const { entries } = await clientOf(main.url).call("GET /v1/audit", {});
    expect(entries).toContainEqual(expect.objectContaining({ action: "session.shell", target: id }));
  });

  test("a forward carries bytes, holds back a flood, outlives a run and a replica, and ends with Ctrl-C", async () => {
    const { id } = await session();
    const forward = edge.start(["forward", id, "3000", "--local-port", "0"]);
    const port = Number((await forward.printed(/Forwarding 127\.0\.0\.1:(\d+)/))[1]);
    const dial = () => connect({ host: "127.0.0.1", port, allowHalfOpen: true });
    const ask = (bytes: string | Buffer) => buffer(dial().end(bytes));
    await ask("anybody?").catch(() => {});
    await forward.printed(/refused a connection/);

    // The model's answer ends its run, but not the sandbox that its server is in.
    const start = "/.drydock/bin/node server.js > /tmp/log & until grep -q listening /tmp/log; do sleep 0.1; done";
    for (const prompt of [start, "say so"]) {
      expect((await main.run(["exec", "--auto", "--session", id, prompt])).code).toBe(0);
    }
    const bytes = randomBytes(3_000_000);
    expect((await ask(bytes)).equals(bytes)).toBe(true);

    const flooded = dial();
    flooded.write("flood");
    await once(flooded, "readable");
    // Other connections go on, and the flood comes to rest in the buffers on its way.
    let [before, written] = [-1, 0];
    for (let still = 0; still < 3; still = before === written ? still + 1 : 0) {
      [before, written] = [written, Number(await ask("count"))];
      expect(written).toBeLessThan(50_000_000);
    }
    flooded.resetAndDestroy();

    const lasting = dial();
    lasting.write(bytes);
    await once(lasting, "readable");
    const whole = buffer(lasting);
    await edgeProcess.stop("SIGKILL");
    lasting.end(bytes);
    edgeProcess = await edge.serve();
    expect((await whole).equals(Buffer.concat([bytes, bytes]))).toBe(true);

    expect(await forward.stop("SIGINT")).toBe(0);
    const log = await logOf(clientOf(main.url), id);
    expect(ofType(log, "run_finished").map(({ held }) => held)).toEqual([undefined, true, true, undefined]);
    expect(ofType(log, "run_started")).toHaveLength(2);
  });

  test("a forward wakes a sleeping run, keeps it awake, and finds the next runner's sandbox", async () => {
    const client = clientOf(main.url);
    const { id } = await session();
    await main.run(["submit", "--ask", "--session", id, "touch approved"]);
    await eventIn(client, id, ({ type }) => type === "asleep");
    const forward = edge.start(["forward", id, "3000", "--local-port", "0"]);
    await forward.printed(/Forwarding/);
    await runner.stop();
    runner = await main.addRunner();
    await forward.printed(/Forwarding.*\nForwarding/);
    await main.run(["cancel", id]);
    expect(await forward.done()).toMatchObject({ code: 1, stderr: expect.stringContaining("The sandbox was stopped") });
    expect(ofType(await logOf(client, id), "tool_result").at(-1).outcome).toBe("interrupted");
  });

  test.skipIf(!available("busybox"))(
    "a revoked token ends its shell, in BusyBox too, and a policy can forbid one",
    async () => {
      const admin = clientOf(main.url);
      const { id } = await session("--shared", "--image", await importBusybox(await connectEngine()));
      await admin.call("POST /v1/users", { body: { name: "member" } });
      const body = { role: "member" } as const;
      await admin.call("PUT /v1/projects/{project}/members/{user}", { project: "default", user: "member", body });
      const issued = await admin.call("POST /v1/tokens", { body: { label: "test", user: "member" } });
      const { type, shows, modes } = await openShell(id, { AGENT_TOKEN: issued.token });
      type("echo $(busybox tty) $(stty size)");
      await shows(/dev\/pts\/\d+ 30 80/);
      const { last_seq } = await admin.call("GET /v1/sessions/{session}", { session: id });
      await admin.call("DELETE /v1/tokens/{token}", { token: issued.id });
      await shows(/agent: .*token/, "exit 1\n");
      expect(await modes()).toBe(RESTORED);
      await eventIn(admin, id, ({ type }) => type === "run_finished", last_seq);

      const policy = { permissions: { widest_mode: "read-only" } } as const;
      await admin.call("PUT /v1/projects/{project}/policy", { project: "default", body: { policy } });
      await openUi(edge.user, `shell --remote ${edge.url} ${id}`).shows("The policy allows no shell", "exit 1\n");
    },
  );
});
