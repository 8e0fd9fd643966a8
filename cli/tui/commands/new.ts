import type { App } from "../app.ts";
import { t } from "../language.ts";
import type { SlashCommand } from "./list.ts";

export async function leaveSession(app: App, isChat: boolean, announcement: string): Promise<void> {
  const { attachment, transcript } = app;
  await app.detach();
  app.isChat = isChat;
  const id = attachment?.isActive && attachment.session.id.slice(0, 8);
  if (id) transcript.note(t(`The last run goes on: /resume ${id}`, `上一次运行仍在继续：/resume ${id}`));
  transcript.rule(announcement);
}

export const startAnew: SlashCommand = {
  name: "new",
  about: () => t("Start a new session", "开始新会话"),
  run: (app) => leaveSession(app, false, t("New session", "新会话")),
};
