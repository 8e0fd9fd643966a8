import { MiB } from "../../../protocol/limits.ts";
import { naming } from "../../remote/naming.ts";
import { t } from "../language.ts";
import { patchRows } from "../view/diff.ts";
import { layOut } from "../view/rows.ts";
import { indented } from "../view/text.ts";
import type { SlashCommand } from "./list.ts";

const MOST_LINES = 5000;

export const diff: SlashCommand = {
  name: "diff",
  takes: "[step]",
  about: () => t("Show the agent's changes", "显示助手的修改"),
  async run(app, step) {
    const { transcript, surface } = app;
    const [session, { readPatch }] = await Promise.all([app.session(), import("../../commands/diff.ts")]);
    await readPatch(await app.client(), session, step || undefined, async (bytes) => {
      let patch = "";
      for await (const text of bytes.setEncoding("utf8")) {
        patch += text;
        if (patch.length > MiB) break;
      }
      const rows = patchRows(patch).filter(({ text, sign }) => sign || !/^(index |--- |\+\+\+ )/.test(text));
      const { lines, left } = layOut(rows, surface.width - 2, MOST_LINES);
      transcript.print(indented(lines));
      const command = `agent diff ${naming(app.options.remote, session.id)}`;
      if (left || patch.length > MiB) transcript.note(t(`The rest is in: ${command}`, `其余内容见：${command}`));
    });
  },
};
