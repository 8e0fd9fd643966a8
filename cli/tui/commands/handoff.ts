import { latestServer } from "../../team/logins.ts";
import { t } from "../language.ts";
import type { SlashCommand } from "./list.ts";

export const handoff: SlashCommand = {
  name: "handoff",
  takes: "[url]",
  about: () => t("Move this session to a server", "把此会话移到服务器"),
  async run(app, url) {
    if (app.options.remote) {
      throw new Error(
        t(
          "This session is on a server already. Move it here with: agent pull --continue",
          "此会话已在服务器上。移回本机：agent pull --continue",
        ),
      );
    }
    const remote = url.trim() || latestServer();
    const [client, old, { handOff }] = await Promise.all([
      app.client(),
      app.session(),
      import("../../commands/handoff.ts"),
    ]);
    const { cwd, project, shared } = app.options;
    const options = { cwd, project, shared, remote, mode: app.mode, ask: true };
    const { session, seq, model, mode } = await handOff(client, old, options);
    await app.moveTo(remote);
    app.model = model;
    app.mode = mode;
    app.transcript.note(
      t(
        `The session is now on ${remote}. Get its changes with: agent pull --remote ${remote} ${session}`,
        `会话已移到 ${remote}。取回修改：agent pull --remote ${remote} ${session}`,
      ),
    );
    const moved = await (await app.client()).call("GET /v1/sessions/{session}", { session });
    // Its run may have got as far as a question already.
    await app.attach(moved, moved.last_seq - seq + 1);
  },
};
