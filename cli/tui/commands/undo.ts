import type { App } from "../app.ts";
import { t } from "../language.ts";
import type { SlashCommand } from "./list.ts";

/** The event comes back through the log, which shows it and changes the directory. */
async function rewind(app: App, how: { to?: string; redo?: boolean }): Promise<void> {
  const { id: session, last_seq } = await app.session();
  await (await app.client()).call("POST /v1/sessions/{session}/rewinds", { session, body: { last_seq, ...how } });
}

export const undo: SlashCommand = {
  name: "undo",
  takes: "[step]",
  about: () => t("Take back the last prompt's changes", "撤销上一条消息带来的修改"),
  run: (app, step) => rewind(app, { to: step || undefined }),
};

export const redo: SlashCommand = {
  name: "redo",
  about: () => t("Take back the last undo", "恢复上一次撤销"),
  run: (app) => rewind(app, { redo: true }),
};
