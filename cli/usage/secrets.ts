import { type Command, Option } from "commander";
import { clientCommand, running } from "./declare.ts";

const commands = () => import("../commands/secrets.ts");

export function declareSecrets(program: Command): void {
  const secrets = program
    .command("secrets")
    .description("keep tokens and model keys where no sandbox or log sees them");
  const scoped = (name: string, description: string) =>
    clientCommand(secrets, name, description)
      .option("--project <name>", "the project on the server")
      .addOption(new Option("--model-key", "a key that a provider names in api_key_secret").conflicts("project"));

  scoped("set", "store a value from stdin or a hidden prompt, or say where to read it")
    .argument("<name>", "like GITHUB_TOKEN")
    .option("--vault <path#field>", "read it from HashiCorp Vault for each run")
    .addOption(
      new Option("--keychain <service/account>", "read it from this machine's keychain").conflicts(["vault", "remote"]),
    )
    .allowExcessArguments()
    .action(running(commands, "set"));
  scoped("list", "list names, never values").option("--json", "print JSON lines").action(running(commands, "list"));
  scoped("rm", "remove a secret").argument("<name>").action(running(commands, "remove"));
  clientCommand(secrets, "rotate-key", "encrypt every stored secret again, under a new key").action(
    running(commands, "rotateKey"),
  );
}
