import { readdirSync, readFileSync } from "node:fs";
import { shippedFile } from "../../runner/installation.ts";

export const pages = [
  "README.md",
  "CONTRIBUTING.md",
  "SECURITY.md",
  "CHANGELOG.md",
  ...readdirSync(shippedFile("docs")).map((name) => `docs/${name}`),
].filter((page) => page.endsWith(".md"));

export const read = (page: string) => readFileSync(shippedFile(page), "utf8");

const goesOn = (command: string) =>
  /[\\|]$/.test(command) || command.split("'").length % 2 === 0 || /<<END(?![\s\S]*\nEND$)/.test(command);

/** The commands of a page's shell blocks, without their comments. In a `console` block they follow a `$`. */
export function commandsIn(text: string): string[] {
  const commands: string[] = [];
  for (const [, kind, block] of text.matchAll(/```(sh|bash|shell|console)\n([\s\S]*?)```/g)) {
    // A script is shown to be saved as a file, and is not typed.
    if (block.startsWith("#!")) continue;
    const typed = kind === "console" ? block.match(/(?<=^\$ ).*/gm)! : block.split("\n");
    const lines = typed.map((line) => line.replace(/(^|\s)# .*/, "").trim()).filter(Boolean);
    while (lines.length) {
      let command = lines.shift()!;
      while (goesOn(command) && lines.length) command += `\n${lines.shift()}`;
      commands.push(command);
    }
  }
  return commands;
}
