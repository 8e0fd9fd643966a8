import { Argument, type Command } from "commander";
import { lazily } from "./declare.ts";

const reading = () => import("../commands/config/read.ts");
const writing = () => import("../commands/config/write.ts");
const completion = () => import("../commands/completion.ts");
const KEY = "a dotted name, like limits.steps";

export function declareConfig(program: Command): void {
  const config = program.command("config").description("show or change settings");
  const subcommand = (name: string, description: string) =>
    config
      .command(name)
      .description(description)
      .option("--project", "only the project's .agent/config.yaml")
      .option("--cwd <dir>", "the project's directory (default: this one)");

  subcommand("list", "list the settings, and where each comes from")
    .option("--json", "print JSON lines")
    .action(async (options) => (await reading()).list(options));
  subcommand("get", "print a setting, and where it comes from")
    .argument("<key>", KEY)
    .option("--json", "print JSON lines")
    .action(async (key, options) => (await reading()).get(key, options));
  subcommand("set", "change a setting in your config.yaml")
    .argument("<key>", KEY)
    .argument("<value>", "text, or YAML like 5, [a, b] or {host: example.com}")
    .action(async (key, value, options) => (await writing()).set(key, value, options));
  subcommand("unset", "remove a setting from your config.yaml")
    .argument("<key>", KEY)
    .action(async (key, options) => (await writing()).unset(key, options));
  subcommand("init", "make your config.yaml, with a schema for editors").action(async (options) =>
    (await writing()).init(options),
  );
  config
    .command("schema")
    .description("print the JSON Schema of config.yaml")
    .action(async () => (await reading()).schema());

  program
    .command("completion")
    .description("print the script that completes these commands in a shell")
    .addArgument(new Argument("<shell>").choices(["bash", "zsh", "fish"]))
    .action(lazily(completion));
  program
    .command("__complete", { hidden: true })
    .argument("[words...]")
    .action(async (words) => (await completion()).complete(program, words));
}
