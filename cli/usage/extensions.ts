import type { Command } from "commander";
import { running } from "./declare.ts";

const skills = () => import("../commands/extensions/skills.ts");
const plugins = () => import("../commands/extensions/plugins.ts");

const inFolder = (command: Command) => command.option("--cwd <dir>", "the project's directory", ".");
const shelved = (command: Command) =>
  inFolder(command).option("--project", "in the project's .agent/, and not in AGENT_HOME");

function declareShelf(parent: Command, kind: string, load: typeof skills | typeof plugins): void {
  inFolder(parent.command("list", { isDefault: true }))
    .description(`list ${kind}s, and name the files that are broken`)
    .option("--json", "print JSON lines")
    .action(running(load, "list"));
  shelved(parent.command("add"))
    .description(`copy a ${kind} from a folder, or from one commit of a git repository`)
    .argument("<source>", "a folder or a git URL")
    .option("--ref <ref>", "a branch, a tag or a full commit id (default: the repository's HEAD)")
    .option("--path <folder>", "only this folder of the source")
    .option("--force", "replace one that is installed")
    .action(running(load, "add"));
  shelved(parent.command("remove"))
    .description(`delete a ${kind}'s folder`)
    .argument("<name>")
    .action(running(load, "remove"));
}

export function declareExtensions(program: Command): void {
  const skill = program.command("skills").description("list, install and switch skills and Markdown commands");
  declareShelf(skill, "skill", skills);
  for (const action of ["enable", "disable"] as const) {
    inFolder(skill.command(action))
      .description(`${action} a skill in all your sessions`)
      .argument("<name>")
      .action(running(skills, action));
  }
  declareShelf(program.command("plugins").description("list and install plugins"), "plugin", plugins);
}
