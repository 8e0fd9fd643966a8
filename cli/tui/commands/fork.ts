import { naming } from "../../remote/naming.ts";
import { forkSession } from "../../timeline/fork.ts";
import { t } from "../language.ts";
import type { SlashCommand } from "./list.ts";

export const fork: SlashCommand = {
  name: "fork",
  takes: "[step]",
  about: () => t("Go on in a copy of this session", "在此会话的副本中继续"),
  async run(app, step) {
    const [client, parent] = await Promise.all([app.client(), app.session()]);
    const session = await forkSession(client, parent, step || undefined);
    await app.attach(await client.call("GET /v1/sessions/{session}", { session }), 1);
    const command = `agent diff ${naming(app.options.remote, session)} | git apply`;
    app.transcript.note(
      t(`A fork keeps its own files. Take its changes with: ${command}`, `分叉有自己的文件。取回修改：${command}`),
    );
  },
};
