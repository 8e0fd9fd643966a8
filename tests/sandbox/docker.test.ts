import { describe } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { importBusybox, uniqueName } from "../images/fixtures.ts";
import { available } from "../support/programs.ts";
import { resourcesOf, testSandboxes } from "../support/sandbox.ts";
import { sandboxContract } from "./contract.ts";

describe.skipIf(!available("busybox"))("Docker", () => {
  sandboxContract({
    create(options) {
      const { home, sandboxes, dispose } = testSandboxes(options);
      return { sandboxes, dispose, resources: () => resourcesOf(home) };
    },
    busybox: async (recipe) => importBusybox(await connectEngine(), uniqueName(), recipe),
  });
});
