import type { FailingTest } from "../../../protocol/repair.ts";

export type Status = "passed" | "failed" | "skipped";
type Counts = Record<Status, number>;

export interface TestCase extends FailingTest {
  status: Status;
  /** A failure that will not come back as a pass under this name, such as a file that did not load. */
  uncounted?: boolean;
}

/** Many runners name only the tests that failed, and count the rest. */
export interface TestReport {
  cases: TestCase[];
  counts: Counts;
}

/** Gives nothing unless the output has the format's own summary, so that a script's chatter is not taken for tests. */
export type Format = (lines: string[]) => TestReport | undefined;

export function tally(cases: TestCase[]): TestReport {
  const counts = { passed: 0, failed: 0, skipped: 0 };
  for (const { status, uncounted } of cases) if (!uncounted) counts[status]++;
  return { cases, counts };
}

export function sumCounts(all: Counts[]): Counts {
  const sum = (status: Status) => all.reduce((total, counts) => total + counts[status], 0);
  return { passed: sum("passed"), failed: sum("failed"), skipped: sum("skipped") };
}

/** Each line that matches, with its groups. */
export function matching(lines: string[], pattern: RegExp): { at: number; groups: string[] }[] {
  return lines.flatMap((line, at) => {
    const match = pattern.exec(line);
    return match ? [{ at, groups: match.slice(1) }] : [];
  });
}

/** The number before or after one of `words` (a regular expression), as in "3 passed" or "failures=3", summed. */
export function countOf(text: string, words: string): number {
  const found = text.matchAll(new RegExp(`\\b(\\d{1,9}) (?:${words})\\b|\\b(?:${words})(?:=|: )(\\d{1,9})\\b`, "g"));
  return [...found].reduce((sum, [, before, after]) => sum + Number(before ?? after), 0);
}

/** node:test reports a file with no tests, or one that ended early, as a test with the file's name. */
export function withoutFiles(cases: TestCase[]): TestCase[] {
  return cases.flatMap((each) => {
    if (!/^\S+\.[cm]?[jt]sx?$/.test(each.name)) return each;
    return each.status === "failed" ? { ...each, uncounted: true } : [];
  });
}

const DETAIL_LINES = 40;
const PLACE =
  /File "([^"]+)", line (\d{1,7})|(?:^|[\s('[])(?:file:\/\/)?([\w./@-]+\.[a-z]{1,5})(?::| line )(\d{1,7})\b/;
const FOREIGN = /node_modules|site-packages|^\/(?:usr|rustc|opt)\/|\/lib\/python/;
const JVM_FRAMEWORK = /^\s+at (?:org\.(?:junit|opentest4j|assertj|hamcrest|testng)|junit|java)\./;
const COMPLAINT =
  /^(?:E {3}|error: ?)(.{3,})|^([\w.]*(?:Error|Exception)\b.*|assertion .*|expect\(.*)|_test\.go:\d+: (.+)/;

/** Where a failure happened and what it said, from the lines after `at`. */
export function detailsAfter(lines: string[], at: number): Omit<FailingTest, "name"> {
  const details: Omit<FailingTest, "name"> = {};
  for (const line of lines.slice(at + 1, at + 1 + DETAIL_LINES)) {
    if (JVM_FRAMEWORK.test(line)) continue;
    const [file, number] = PLACE.exec(line)?.slice(1).filter(Boolean) ?? [];
    if (file && !details.file && !FOREIGN.test(file))
      Object.assign(details, { file, line: Number(number) || undefined });
    details.message ??= COMPLAINT.exec(line.trim())?.slice(1).find(Boolean);
    if (details.file && details.message) break;
  }
  return details;
}

export const failedAt = (lines: string[], at: number, name: string): TestCase => ({
  name,
  status: "failed",
  ...detailsAfter(lines, at),
});
