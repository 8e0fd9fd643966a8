import { afterAll, vi } from "vitest";

// The next file may run in this process. Hooks end in reverse order, so this one follows the file's own.
afterAll(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
  vi.unstubAllGlobals();
  vi.restoreAllMocks();
});
