import type { PermissionMode } from "../../../protocol/policy.ts";
import { t } from "../language.ts";
import { modes } from "../view/status.ts";
import type { SlashCommand } from "./list.ts";

export const mode: SlashCommand = {
  name: "mode",
  takes: "[name]",
  about: () => t("Choose the permission mode", "选择权限模式"),
  async run(app, given) {
    const choices = Object.entries(modes()).map(([value, { meaning }]) => ({
      value,
      label: value,
      description: meaning,
    }));
    const named = choices.find(({ value }) => value === given)?.value;
    const name = (named ?? (await app.surface.choose(t("Which mode?", "使用哪种模式？"), choices))) as
      | PermissionMode
      | undefined;
    if (!name) return;
    app.setMode(name);
    app.transcript.note(`${name}: ${modes()[name].meaning}`);
  },
};
