import { userConfigPath } from "../../config/load.ts";
import { agentHome } from "../../home.ts";
import { setLanguage, t } from "../language.ts";
import type { SlashCommand } from "./list.ts";

const languages = [
  { value: "en", label: "English" },
  { value: "zh", label: "中文" },
];

export const lang: SlashCommand = {
  name: "lang",
  takes: "[en|zh]",
  about: () => t("English or 中文", "中文或 English"),
  async run({ surface, transcript }, given) {
    const language = given === "en" || given === "zh" ? given : await surface.choose("Language · 语言", languages);
    if (language !== "en" && language !== "zh") return;
    setLanguage(language);
    const { saveSettings } = await import("../../config/save.ts");
    saveSettings(userConfigPath(agentHome()), [[["ui", "language"], language]]);
    transcript.note(t("The interface is now in English.", "界面已切换为中文。"));
  },
};
