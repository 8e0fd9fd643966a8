#!/usr/bin/env node
import manifest from "../package.json" with { type: "json" };

// Declaring the commands, and opening `process.stdout`, would take longer than all the rest of this.
if (process.argv.length === 3 && process.argv[2] === "--version") {
  process.getBuiltinModule("node:fs").write(1, `${manifest.version}\n`, () => {});
} else import("./dispatch.ts");
