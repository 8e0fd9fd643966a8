import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { GetObjectCommand, ListObjectsV2Command, S3Client } from "@aws-sdk/client-s3";
import { expect, onTestFinished, test } from "vitest";
import { commitAll, git, type Machine } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { hasMinio, startMinio } from "../support/minio.ts";
import { hasPostgres, query, startPostgres } from "../support/postgres.ts";
import { answer, bash, call, ownMachine, script } from "../support/scenario.ts";

const RIGHT = "Math.floor(Number(args[a]))";
const WRONG = "Math.ceil(Number(args[a]))";

/** The npm package quick-format-unescaped, with its own tests, and one line broken. */
function brokenProject(machine: Machine) {
  const root = machine.project({}, { commit: false });
  cpSync(join(import.meta.dirname, "../../node_modules/quick-format-unescaped"), root, { recursive: true });
  writeFileSync(join(root, "index.js"), readFileSync(join(root, "index.js"), "utf8").replace(RIGHT, WRONG));
  commitAll(root);
  expect(testsPass(root)).toBe(false);
  return root;
}

const testsPass = (cwd: string) => spawnSync(process.execPath, ["test"], { cwd }).status === 0;

const repair = () =>
  script(
    bash("node test"),
    call("grep", { pattern: "Math\\.ceil" }),
    call("edit", { path: "index.js", old_string: WRONG, new_string: RIGHT }),
    bash("node test && echo all passed"),
    answer("%i now rounds down."),
  );

function expectRepairSeen([failing, found, , passing]: string[]) {
  expect(failing).toContain("AssertionError");
  expect(found).toMatch(/index\.js/);
  expect(passing).toContain("all passed");
}

test("a local run fixes the failing test in the user's directory", async () => {
  const model = await repair();
  const machine = ownMachine(model.env);
  const cwd = brokenProject(machine);

  const { code, stdout, stderr } = await machine.run(["exec", "--auto", "Fix the failing test."], { cwd });

  expect({ code, stdout }, stderr).toEqual({ code: 0, stdout: "%i now rounds down.\n" });
  expect(stderr).toContain("→ bash node test");
  expectRepairSeen(model.toolResults());
  expect(git(cwd, "status", "--porcelain")).toBe(" M index.js\n");
  expect(testsPass(cwd)).toBe(true);
});

test.skipIf(!hasPostgres || !hasMinio)("a remote run on PostgreSQL and S3 leaves a patch that fixes it", async () => {
  const [model, postgres, minio] = await Promise.all([repair(), startPostgres(), startMinio()]);
  const cluster = new Cluster({
    ...model.env,
    ...minio.env,
    DATABASE_URL: postgres.url,
    AGENT_S3_BUCKET: minio.bucket,
  });
  onTestFinished(() => cluster.close().then(postgres.stop).then(minio.stop));
  await cluster.serve();
  await cluster.addRunner();
  const cwd = brokenProject(cluster.user);

  const { code, result, stderr } = await cluster.run(["exec", "--auto", "--json", "Fix the failing test."], { cwd });

  expect(code, stderr).toBe(0);
  expect(result).toMatchObject({ type: "result", status: "finished", changed_files: ["index.js"] });
  expectRepairSeen(model.toolResults());
  expect(git(cwd, "status", "--porcelain")).toBe("");
  expect(await query(postgres.url, "select id from sessions")).toEqual([{ id: result.session_id }]);

  const { AWS_ENDPOINT_URL, AWS_REGION, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY } = minio.env;
  const credentials = { accessKeyId: AWS_ACCESS_KEY_ID, secretAccessKey: AWS_SECRET_ACCESS_KEY };
  const s3 = new S3Client({ endpoint: AWS_ENDPOINT_URL, region: AWS_REGION, credentials, forcePathStyle: true });
  const { Contents = [] } = await s3.send(new ListObjectsV2Command({ Bucket: minio.bucket }));
  const objects = await Promise.all(
    Contents.map(async ({ Key }) =>
      (await s3.send(new GetObjectCommand({ Bucket: minio.bucket, Key }))).Body!.transformToString(),
    ),
  );
  const patch = objects.find((text) => text.startsWith("diff --git"));
  expect((await cluster.run(["diff", result.session_id])).stdout).toBe(patch);

  execFileSync("git", ["apply"], { cwd, input: patch });
  expect(testsPass(cwd)).toBe(true);
});
