import { homedir } from "node:os";
import { resolve, sep } from "node:path";
import manifest from "../../../package.json" with { type: "json" };
import { t } from "../language.ts";
import { accent, bold, dim, look } from "./style.ts";
import { clip, oneLine } from "./text.ts";

const HULL_IN_DOCK = ["▗  ▄█▄  ▖", "▐ ▜███▛ ▌", "▝▀▀▀▀▀▀▀▘"];

export function shortPath(path: string): string {
  const home = homedir();
  return path === home || path.startsWith(home + sep) ? `~${path.slice(home.length)}` : path;
}

export function banner({ cwd = ".", remote }: { cwd?: string; remote?: string }, width: number): string[] {
  const lines = [
    `${bold("Drydock")} ${dim(manifest.version)}`,
    oneLine(shortPath(resolve(cwd)), width),
    dim(
      remote
        ? t("The agent works on the server, and goes on if you leave.", "助手在服务器上工作，你离开后仍会继续。")
        : t("The agent works in a sandbox. Its changes arrive here.", "助手在沙箱中工作，修改会同步到这里。"),
    ),
  ];
  return look.plain ? lines : lines.map((line, row) => clip(` ${accent(HULL_IN_DOCK[row] ?? "")}  ${line}`, width));
}
