import { t } from "../language.ts";
import type { SlashCommand } from "./list.ts";
import { leaveSession } from "./new.ts";

export const chat: SlashCommand = {
  name: "chat",
  takes: "[question]",
  about: () => t("Talk with no tools and no sandbox", "聊天，不使用工具和沙箱"),
  async run(app, question) {
    if (!app.isChat) await leaveSession(app, true, t("Chat · /new goes back to work", "聊天 · /new 返回工作"));
    if (question) app.send(question);
  },
};
