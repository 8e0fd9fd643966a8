import { afterAll, beforeAll, expect, test } from "vitest";
import { type Command, Machine } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { type ChatRequest, scriptedModel, type Turn } from "../support/model.ts";
import { answer, bash, call, ofType } from "../support/scenario.ts";
import { numbered, patched } from "./files.ts";

/** The model runs a prompt's lines as commands, in one turn. */
function obey({ messages }: ChatRequest): Turn {
  const last = messages.findLast(({ content }) => !String(content).startsWith("<runtime-notice>"))!;
  if (last.role !== "user" || last.content === "Hurry.") return answer();
  const turn = (line: string) =>
    line.startsWith("write ") ? call("write", { path: line.slice(6), content: "x" }) : bash(line);
  return {
    calls: String(last.content)
      .split("\n")
      .flatMap((line) => turn(line).calls),
  };
}

const model = await scriptedModel(Array(20).fill(obey));
const cluster = new Cluster(model.env);
const others: Machine[] = [];
let runner: Command;

/** The next runner has a home of its own, and so none of the volumes. */
async function replaceRunner() {
  await runner?.stop();
  const machine = new Machine({ AGENT_RUNNER_TOKEN: cluster.runners.env.AGENT_RUNNER_TOKEN });
  others.push(machine);
  runner = machine.start(["runner", "--remote", cluster.url, "--slots", "1"]);
  await runner.printed(/runner ready/);
}

beforeAll(async () => {
  cluster.server.configure({ sleep_after_seconds: 0.2 });
  await cluster.serve();
  await replaceRunner();
});
afterAll(async () => {
  for (const part of [...others, cluster, model]) await part.close();
});

test("a machine that never had the tree gets any step's patch, and undo and fork reach a new runner", async () => {
  const start = { "old.txt": numbered(), "run.sh": "true\n", "a.bin": Buffer.of(0, 1, 2) };
  const commands = [
    "mv old.txt 'new é.txt'; chmod +x run.sh; ln -s run.sh link; printf '\\0\\377' >> a.bin",
    "echo 2 > run.sh; rm link",
  ];
  const cwd = cluster.user.project(start);
  const id = (await cluster.run(["exec", "--auto", "--json", commands.join("\n")], { cwd })).result.session_id;

  const stranger = new Machine({ AGENT_TOKEN: cluster.user.env.AGENT_TOKEN });
  others.push(stranger);
  const requests = model.requests.length;
  const { stdout: patch } = await stranger.run(["diff", "--remote", cluster.url, id, "--at", "1"]);
  expect(patch).toContain("rename from old.txt");
  expect(patched(stranger, start, patch)).toEqual({
    "new é.txt": numbered(),
    "run.sh": "+x true\n",
    link: "-> run.sh",
    "a.bin": "\0\x01\x02\0\xff",
  });
  expect(model.requests.length).toBe(requests);

  const fork = (await cluster.run(["fork", id])).stdout.trim();
  await cluster.run(["undo", id, "--to", "1"]);
  await cluster.run(["exec", "--auto", "--session", id, "cat link"]);
  expect(model.toolResults().at(-1)).toBe("true\n");
  await replaceRunner();
  await cluster.run(["exec", "--auto", "--session", id, "cat run.sh link"]);
  expect(model.toolResults().at(-1)).toBe("true\ntrue\n");
  await cluster.run(["exec", "--auto", "--session", fork, "cat run.sh; ls"], { cwd });
  expect(model.toolResults().at(-1)).toMatch(/^2\na\.bin\nnew .*\nrun\.sh\n$/);
});

async function sleeper(prompt: string) {
  const run = cluster.start(["exec", "--ask", "--mode", "accept-edits", "--json", prompt], {
    cwd: cluster.user.project(),
  });
  const [, id, approval] = await run.printed(/agent approve --remote \S+ (\w+) (\w+)/);
  await run.printed(/"type":"asleep"/);
  return { run, id, approval };
}

test("a sleeping run frees its slot, and its call runs once on another runner", async () => {
  const { run, id, approval } = await sleeper(
    'write kept.txt\n/bin/sh -c "$UNSET"; echo ran >> log.txt; cat kept.txt log.txt',
  );
  expect((await cluster.run(["exec", "Hurry."], { cwd: cluster.user.project() })).code).toBe(0);
  await replaceRunner();
  await cluster.run(["approve", id, approval]);

  const { code, events, result } = await run.done();
  expect([code, result.changed_files]).toEqual([0, ["kept.txt", "log.txt"]]);
  expect(ofType(events, "rolled_back")).toEqual([]);
  expect(model.toolResults().at(-1)).toBe("xran\n");
  expect(model.requests.at(-1)?.messages.at(-1)?.content).toContain("background processes have stopped");
});

test("a prompt wakes a sleeping run, which sleeps again; a cancel ends it with its changes", async () => {
  const { run, id } = await sleeper("write kept.txt\ntouch never.txt");
  const steering = cluster.start(["exec", "--ask", "--session", id, "Hurry."]);
  await run.printed(/"type":"asleep"[\s\S]*"type":"run_started"[\s\S]*"type":"asleep"/);
  await cluster.run(["cancel", id]);
  expect((await run.done()).result).toMatchObject({ status: "cancelled", changed_files: ["kept.txt"] });
  await steering.done();
});
