import { CommanderError } from "commander";
import { isKind, messageOf } from "../protocol/errors.ts";
import { exitCodes } from "./exit.ts";
import { say } from "./output/print.ts";
import { createProgram } from "./program.ts";

// A reader that has seen enough, like `head`, is no failure, and must not stop a run from delivering its files.
for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

// The process is left to end by itself: `process.exit` would cut off output that a slow reader has yet to take.
createProgram(process.argv[2])
  .parseAsync()
  .catch((error) => {
    if (error instanceof CommanderError) process.exitCode = error.exitCode && exitCodes.usage;
    else {
      say(`agent: ${messageOf(error)}`);
      process.exitCode = isKind(error, "invalid") ? exitCodes.usage : exitCodes.failed;
    }
  });
