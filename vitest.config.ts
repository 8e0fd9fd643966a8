import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["tests/**/*.test.ts"],
    globalSetup: ["tests/support/build.ts"],
    env: { AGENT_BASE_IMAGE: process.env.AGENT_BASE_IMAGE || "debian-packages" },
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
});
