import { defineConfig } from "vitest/config";
import { needsOwnProcess, Stages, testFiles } from "./tests/support/plan.ts";

export const forEachFile = {
  env: { AGENT_BASE_IMAGE: process.env.AGENT_BASE_IMAGE || "debian-packages" },
  setupFiles: ["tests/support/after-file.ts"],
  testTimeout: 120_000,
  hookTimeout: 180_000,
  // The default of one second is too short for a busy machine.
  expect: { poll: { timeout: 30_000 } },
};

export const globalSetup = ["tests/support/build.ts"];

const alone = testFiles.filter(needsOwnProcess);

export default defineConfig({
  test: {
    globalSetup,
    // A file waits for containers and servers about half of the time, so it takes four to fill two cores.
    maxWorkers: 4,
    sequence: { sequencer: Stages },
    projects: [
      { test: { ...forEachFile, name: "alone", include: alone } },
      { test: { ...forEachFile, name: "shared", include: ["tests/**/*.test.ts"], exclude: alone, isolate: false } },
    ],
  },
});
