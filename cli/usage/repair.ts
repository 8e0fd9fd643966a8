import { type Command, Option } from "commander";
import { clientCommand, lazily } from "./declare.ts";
import { withRunOptions, withSessionOptions, withSourceOptions } from "./runs.ts";
import { commaList, repeated, wholeNumber } from "./values.ts";

export function declareRepair(program: Command): void {
  const repair = clientCommand(program, "repair", "make a failing check pass, and prove it in a fresh sandbox")
    .argument("[hint...]", "what else the agent should know")
    .option("--check <command>", "the command that fails (default: the project's `check`)")
    .option(
      "--attempts <n>",
      "work in this many forks at once, and keep the smallest verified patch",
      wholeNumber(1, 8),
    )
    .option("--models <names>", "with commas between: the models that the attempts take in turn", commaList)
    .option("--rounds <n>", "how often the agent is sent to work (default: 3)", wholeNumber(1, 20))
    .option("--runs <n>", "how often the check runs on the base, to find a flaky one (default: 3)", wholeNumber(1, 100))
    .option("--timeout <seconds>", "for one run of the check (default: 1800)", wholeNumber(1, 86_400))
    .option("--report <glob>", "JUnit files that the check writes; may be repeated", repeated)
    .option(
      "--protect <pattern>",
      "more files that belong to the check, in gitignore syntax; may be repeated",
      repeated,
    )
    .addOption(
      new Option("--patch <file>", "judge this patch, and ask no model").conflicts(["attempts", "models", "rounds"]),
    )
    .option("--out <dir>", "where the patch and the receipt go (default: under AGENT_HOME)");
  withSourceOptions(withSessionOptions(withRunOptions(repair))).action(lazily(() => import("../commands/repair.ts")));

  const receipt = program.command("receipt").description("check the receipt of a repair");
  clientCommand(receipt, "verify", "check a receipt's signature and its patch")
    .argument("<receipt>", "the receipt's file")
    .option("--patch <file>", "the patch (default: changes.patch beside the receipt)")
    .option("--key <file>", "trust only these keys: the output of `agent receipt keys`, or a PEM public key")
    .option("--rerun", "also repeat the proof in fresh sandboxes")
    .option("--cwd <dir>", "with --rerun: a checkout that has the base")
    .option("--image <ref>", "with --rerun: this image, if the receipt's is not to be had")
    .option("--json", "print the result as JSON")
    .action(lazily(() => import("../commands/receipt/verify.ts")));
  clientCommand(receipt, "keys", "print the public keys that have signed receipts").action(
    lazily(() => import("../commands/receipt/keys.ts")),
  );
}
