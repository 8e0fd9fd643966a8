import type { Session } from "../../protocol/sessions.ts";
import { findSession } from "../find-session.ts";
import { localTime } from "../output/units.ts";
import type { App } from "./app.ts";
import { t } from "./language.ts";
import { loadHighlighter } from "./view/markdown.ts";

const LISTED = 500;

const isOfThisDirectory = ({ tree }: App, { workspace }: Session) =>
  workspace.kind === "tree" && workspace.key === tree?.source.key;

async function latestFirst(app: App): Promise<Session[]> {
  const { sessions } = await (await app.client()).call("GET /v1/sessions", { query: { limit: LISTED } });
  return sessions.sort((a, b) => b.updated_at - a.updated_at);
}

/** A session that others use keeps its mode and its model, unless a flag says otherwise. */
async function resume(app: App, session: Session): Promise<void> {
  const { remote, auto, mode, model } = app.options;
  app.transcript.rule(`${session.id.slice(0, 8)} · ${session.title}`);
  const { dialogue, isActive } = await app.attach(session);
  app.inTurn(loadHighlighter);
  if (!dialogue.settings || !(remote || isActive)) return;
  if (isActive || !(auto || mode)) app.mode = dialogue.settings.mode;
  app.model = model ?? dialogue.settings.model;
}

export const resumeNamed = async (app: App, prefix: string) =>
  resume(app, await findSession(await app.client(), prefix));

export async function resumeLatest(app: App): Promise<void> {
  const session = (await latestFirst(app)).find((each) => isOfThisDirectory(app, each));
  if (session) await resume(app, session);
  else app.transcript.note(t("This directory has no session yet.", "此目录还没有会话。"));
}

/** Locally, another directory's session cannot be resumed from here, so it is not offered. */
export async function resumeChosen(app: App): Promise<void> {
  const sessions = (await latestFirst(app)).filter(
    (each) => app.options.remote || each.workspace.kind !== "tree" || isOfThisDirectory(app, each),
  );
  if (!sessions.length) return app.transcript.note(t("There are no sessions here yet.", "这里还没有会话。"));
  const choices = sessions.map(({ id, title, status, updated_at, owner }) => ({
    value: id,
    label: title,
    description: [id.slice(0, 6), localTime(updated_at).slice(5), status, ...(app.options.remote ? [owner] : [])].join(
      " · ",
    ),
  }));
  const id = await app.surface.choose(t("Resume which session?", "恢复哪个会话？"), choices);
  if (id) await resumeNamed(app, id);
}
