import { existsSync } from "node:fs";
import { join } from "node:path";
import { projectConfigPath } from "../../config/load.ts";
import { agentHome } from "../../home.ts";
import { t } from "../language.ts";
import { shortPath } from "../view/banner.ts";
import { unstyled } from "../view/style.ts";
import type { SlashCommand } from "./list.ts";

export const config: SlashCommand = {
  name: "config",
  about: () => t("The settings in force, and their files", "当前生效的设置及其来源"),
  async run(app) {
    const [{ configText }] = await Promise.all([import("../../config/save.ts"), app.readProject()]);
    const { tree, transcript } = app;
    const file = (path: string) => `${shortPath(path)}${existsSync(path) ? "" : t(" (absent)", "（不存在）")}`;
    transcript.facts([
      [t("Yours", "用户"), file(join(agentHome(), "config.yaml"))],
      [t("Project", "项目"), tree && file(projectConfigPath(tree.root))],
      [t("Environment", "环境变量"), ["AGENT_MODEL", "AGENT_IMAGE"].filter((name) => process.env[name]).join(", ")],
    ]);
    const settings = { ...app.config, model: app.modelName, mode: app.mode };
    transcript.note(configText(settings), unstyled);
  },
};
