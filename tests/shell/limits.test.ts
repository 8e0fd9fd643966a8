import { afterAll, afterEach, beforeAll, expect, test } from "vitest";
import { bash } from "../../runner/tools/shell/bash.ts";
import { type TestSandbox, testSandbox } from "../support/sandbox.ts";

let box: TestSandbox;
let bystander: string;
beforeAll(async () => {
  box = await testSandbox({ limits: { memory_mib: 128, processes: 64, output_mib: 1, disk_mib: 16 } });
  bystander = await box.sh("sleep 600 & echo $!");
});
afterAll(() => box.close());

// The same container, the same neighbour, and a next command that works.
afterEach(async () => expect(await box.sh(`kill -0 ${bystander} echo fine`)).toBe("fine\n"));

async function lastLine(command: string) {
  const { output, failed } = await box.run(bash, { command });
  expect(failed).toBe(true);
  return output.split("\n").at(-1);
}

test("output", async () => {
  expect(await lastLine("head -c 3000000 /dev/zero; sleep 600")).toContain("output limit of 1 MiB");
  expect([...box.artifacts.values()].map(({ length }) => length)).toEqual([1 << 20]);
});

test("output of exactly the limit is allowed", async () => {
  expect(await box.run(bash, { command: "head -c 1048576 /dev/zero" })).toMatchObject({ failed: false });
});

test("memory", async () => {
  const hog = "node -e 'Array.from({ length: 30 }, () => Buffer.alloc(1e7, 1))'";
  expect(await lastLine(hog)).toContain("memory limit of 128 MiB");
});

test.each([
  ["that waits", "for i in $(seq 100); do sleep 600 & done; wait"],
  ["that gives up and leaves them", "sh -c 'for i in $(seq 100); do setsid sleep 600 & done'"],
])("processes, by a command %s", async (_, command) => {
  expect(await lastLine(command)).toContain("process limit of 64");
  await expect.poll(async () => Number(await box.sh("ls -d /proc/[0-9]* | wc -l"))).toBeLessThan(10);
});

test("/tmp is bounded, and commands run while it is full", async () => {
  const { output } = await box.run(bash, { command: "for i in $(seq 8); do head -c 10M /dev/zero >/tmp/$i; done" });
  expect(output).toContain("No space left");
  await box.sh("rm /tmp/*");
});

test("disk, by one file and by many; cleaning up is allowed", async () => {
  await box.sh("rm -r /sandbox/state/output");
  expect(await lastLine("head -c 40M /dev/zero >big")).toContain("disk limit of 16 MiB");
  await box.sh("rm big");
  expect(await lastLine("for i in 1 2 3 4; do head -c 10M /dev/zero >$i; done; sleep 600")).toContain("disk limit");
  expect(await box.sh("sleep 0.5; rm -f 1 2 3 4; echo cleaned")).toBe("cleaned\n");
  // Passing it stops everything that runs, since any of it may be the writer.
  await expect(box.sh(`kill -0 ${bystander}`)).rejects.toThrow("No such process");
  bystander = await box.sh("sleep 600 & echo $!");
});
