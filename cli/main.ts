#!/usr/bin/env node
import manifest from "../package.json" with { type: "json" };
import { loadBundle } from "./code-cache.ts";

const only = process.argv.length === 3 ? process.argv[2] : undefined;

// Declaring the commands, and opening `process.stdout`, would take longer than all the rest of this.
if (only === "--version") process.getBuiltinModule("node:fs").write(1, `${manifest.version}\n`, () => {});
else {
  const bundle = loadBundle(`${__dirname}/${only === "background" ? "background" : "commands"}.cjs`);
  bundle(require, __dirname, (path) => import(path));
}
