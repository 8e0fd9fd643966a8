import { t } from "../language.ts";
import type { SlashCommand } from "./list.ts";

export const exit: SlashCommand = {
  name: "exit",
  about: () => t("Leave; a run under way goes on", "退出；进行中的运行会继续"),
  run: (app) => app.exit(),
};
