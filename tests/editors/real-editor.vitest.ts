import { defineConfig } from "vitest/config";
import { forEachFile, globalSetup } from "../../vitest.config.ts";

/** `npm run test:vscode`. It needs code-server, which is too large and slow to start for every run. */
export default defineConfig({
  test: { ...forEachFile, globalSetup, include: ["tests/editors/real-editor.ts"], testTimeout: 300_000 },
});
