import { existsSync } from "node:fs";
import type { Setting } from "../../config/explain.ts";
import { projectConfigPath, userConfigPath } from "../../config/load.ts";
import { agentHome } from "../../home.ts";
import { t } from "../language.ts";
import { shortPath } from "../view/banner.ts";
import type { SlashCommand } from "./list.ts";

function origin({ source, ignored }: Setting): string {
  const names = { default: "默认", user: "用户", project: "项目", environment: "环境变量" };
  return ignored ? t(`${source}, ignored: ${ignored}`, "项目，已忽略") : t(source, names[source]);
}

export const config: SlashCommand = {
  name: "config",
  takes: "[KEY [VALUE]]",
  about: () => t("Show the settings and where they come from, or change one", "查看设置及其来源，或修改一项"),
  async run(app, argument) {
    const [{ explainConfig, showValue }, { changeSetting }] = await Promise.all([
      import("../../config/explain.ts"),
      import("../../config/edit.ts"),
    ]);
    const home = agentHome();
    const [, name, value] = /^(\S+)(?:\s+(.+))?$/s.exec(argument.trim()) ?? [];
    if (name && value) await changeSetting(home, undefined, name, value);
    await app.readProject();
    const { tree, transcript } = app;
    const { settings } = await explainConfig(home, tree?.root);
    const shown = settings.filter(({ key, source }) =>
      name ? `${key}.`.startsWith(`${name}.`) : source !== "default",
    );
    const file = (path: string) => `${shortPath(path)}${existsSync(path) ? "" : t(" (absent)", "（不存在）")}`;
    transcript.facts([
      [t("Yours", "用户"), file(userConfigPath(home))],
      [t("Project", "项目"), tree && file(projectConfigPath(tree.root))],
      ...shown.map((setting): [string, string] => [setting.key, `${showValue(setting.value)} (${origin(setting)})`]),
    ]);
    if (name && value && /^(mode|ui)(\.|$)/.test(name))
      transcript.note(
        t("It applies from the next start. For now, see /mode and /lang.", "下次启动时生效。现在可用 /mode 和 /lang。"),
      );
    if (name && shown.length === 0) transcript.note(t(`${name} is not set.`, `${name} 未设置。`));
  },
};
