import { posix } from "node:path";
import { z } from "zod";
import { bytesUpTo } from "../../protocol/bytes-up-to.ts";
import { MiB } from "../../protocol/limits.ts";
import { type CheckResult, type FailingTest, MAX_FAILING_LISTED, type RepairSettings } from "../../protocol/repair.ts";
import { resolvePath } from "../../protocol/resolve-path.ts";
import { RunEnded } from "../agent/run-ended.ts";
import type { EnvironmentParts } from "../jobs/environment.ts";
import { type Sandbox, SandboxLost } from "../sandbox/sandbox.ts";
import { sandboxPaths } from "../toolbox/operation.ts";
import { liveOutput } from "../tools/shell/bash.ts";
import { describeEnding, outputOf, Report, succeeded } from "../tools/shell/report.ts";
import { excerptOf } from "./excerpt.ts";
import type { FreshSandbox } from "./fresh-sandbox.ts";
import { plainLines, readTests } from "./reports/read.ts";
import type { TestCase, TestReport } from "./reports/report.ts";

const READ_BYTES = 32 * MiB;
const MOST_REPORTS = 10_000;
const USUAL_REPORTS = [
  "*junit*.xml",
  "TEST-*.xml",
  "test-results*.xml",
  "**/test-results/**/*.xml",
  "report.xml",
  "results.xml",
];
const Listed = z.array(z.object({ file: z.string().max(5000), stamp: z.string().max(100) })).max(MOST_REPORTS);

export interface Check extends Pick<RepairSettings, "seconds" | "reports"> {
  command: string;
  cwd: string;
}

export interface CheckRun {
  result: CheckResult;
  report: TestReport | null;
  excerpt: string;
  /** The limit that ended it, if one did. */
  stopped: NonNullable<z.infer<typeof Report>["ending"]>["stopped"];
  /** What the proxy refused meanwhile. */
  refusals: string[];
}

const tooMuchOutput = () =>
  new RunEnded(
    "workspace_error",
    `The check's output and reports come to more than ${READ_BYTES / MiB} MiB. Make it print less.`,
  );

/** Reads files of a sandbox, up to one limit for them all. */
function readerOf(sandbox: Sandbox, signal: AbortSignal) {
  let room = READ_BYTES;
  return async (file: string) => {
    const bytes = await bytesUpTo(outputOf(file, { sandbox, signal })(), room, tooMuchOutput);
    room -= bytes.length;
    return bytes.toString();
  };
}

const cut = (text: string) => text.slice(0, 500).toWellFormed();

/** A file outside the repository is left out. */
function shown({ name, file, line, message }: TestCase, cwd: string): FailingTest {
  const path = file && posix.relative(sandboxPaths.workspace, resolvePath(cwd, file));
  const place = path && !path.startsWith("..") ? { file: cut(path), line } : {};
  const bare = name.replace(`${sandboxPaths.workspace}/`, "");
  return { name: cut(bare), ...place, message: message && cut(message) };
}

/** Go and the JVM name a file without its folder. Where several files have the name, the place is not known. */
async function withFolders(failing: TestCase[], list: (globs: string[]) => Promise<{ file: string }[]>) {
  const isBare = (file = "") => /^\w+\.(?:go|java|kt|scala)$/.test(file);
  const names = failing.flatMap(({ file }) => (file && isBare(file) ? file : []));
  const found = names.length > 0 ? await list(names) : [];
  return failing.map((each) => {
    if (!isBare(each.file)) return each;
    const [only, other] = found.filter(({ file }) => posix.basename(file) === each.file);
    return { ...each, file: other ? undefined : only?.file };
  });
}

/** Runs the check once, and stores its output as `name`.log. What it leaves running is killed. */
export async function runCheck(
  parts: EnvironmentParts,
  fresh: FreshSandbox,
  check: Check,
  name: string,
): Promise<CheckRun> {
  const { journal, saveArtifact, signal } = parts;
  const { sandbox, egress } = fresh;
  const { command, cwd, seconds } = check;
  const list = (globs: string[]) => sandbox.call("listFiles", { globs, most: MOST_REPORTS }, Listed, { signal });
  const listReports = () => list([...USUAL_REPORTS, ...check.reports]);
  const earlier = new Map((await listReports()).map(({ file, stamp }) => [file, stamp]));

  const download = liveOutput({ callId: "check", emit: journal.emit.bind(journal) });
  const started = performance.now();
  const ran = await sandbox
    .call("runToEnd", { command, cwd, timeoutSeconds: seconds }, Report, { signal, download })
    .catch((error) => (error instanceof SandboxLost && !signal.aborted ? undefined : Promise.reject(error)));
  const duration_ms = Math.round(performance.now() - started);
  signal.throwIfAborted();

  const read = readerOf(sandbox, signal);
  const output = ran?.file ? await read(ran.file) : [ran?.head, ran?.tail].filter(Boolean).join("\n");
  const [artifact, listed] = await Promise.all([
    saveArtifact(`${name}.log`, "output", Buffer.from(output)),
    listReports(),
  ]);
  const written = [];
  for (const { file, stamp } of listed) if (earlier.get(file) !== stamp) written.push(await read(file));
  const lines = plainLines(output);
  const report = readTests(lines, written);
  const failed = report?.cases.filter(({ status }) => status === "failed") ?? [];
  const failing = await withFolders(failed.slice(0, MAX_FAILING_LISTED), list);

  const ending = ran?.ending ?? null;
  const said = ending?.stopped === "timeout" ? `timed out after ${seconds} s` : describeEnding(ending);
  const result = {
    passed: succeeded(ending),
    exit_code: ending?.code ?? null,
    ending: ending ? said : "its sandbox died, as it does when memory runs out",
    duration_ms,
    tests: report?.counts ?? null,
    failing: failing.map((each) => shown(each, cwd)),
    artifact,
  };
  const stopped = ending ? ending.stopped : "memory";
  return { result, report, excerpt: excerptOf(lines), stopped, refusals: egress.takeRefusals() };
}
