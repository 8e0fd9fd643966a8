import { t } from "../language.ts";
import { resumeChosen, resumeNamed } from "../resume.ts";
import type { SlashCommand } from "./list.ts";

export const sessions: SlashCommand = {
  name: "sessions",
  about: () => t("List sessions, and switch to one", "列出会话并切换"),
  run: resumeChosen,
};

export const resume: SlashCommand = {
  name: "resume",
  takes: "[id]",
  about: () => t("Go back to a session", "回到某个会话"),
  run: (app, prefix) => (prefix ? resumeNamed(app, prefix) : resumeChosen(app)),
};
