import { z } from "zod";
import { parse, parseJson } from "../../control-plane/api/input.ts";
import type { Client } from "../../protocol/client.ts";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { NewSchedule } from "../../protocol/schedules.ts";
import { NewPrompt, NewSession } from "../../protocol/sessions.ts";
import type { WorkspaceSource } from "../../protocol/workspace.ts";
import { projectPart } from "../config/layers.ts";
import { loadConfig } from "../config/load.ts";
import { localSettings } from "../config/project-key.ts";
import { loadExtensions, sendExtensionFiles } from "../extensions/load.ts";
import { vouchedIn } from "../run/submit.ts";
import { treeIfAny } from "../tree/locate.ts";

/** Left as the browser sent them, since a default would hide the user's own limits. */
const Asked = z.custom<NewPrompt>((prompt) => NewPrompt.safeParse(prompt).success, "it is not a prompt");
const Start = NewSession.extend({ prompt: Asked });
const Scheduled = NewSchedule.extend({ session: Start });

/** A session on a directory runs under that directory's config, whose rules must not be left behind. */
async function rootOf(workspace: WorkspaceSource): Promise<string | undefined> {
  if (workspace.kind !== "tree") return undefined;
  const tree = await treeIfAny();
  if (tree?.source.key === workspace.key) return tree.root;
  throw new Error(`This session works on another directory (${workspace.name}). Run \`agent web\` there.`);
}

async function settle(home: string, prompt: NewPrompt, workspace: WorkspaceSource) {
  try {
    const root = await rootOf(workspace);
    const config = await loadConfig(home, root);
    const { model = config.model, limits = config.limits } = prompt.settings ?? {};
    const extensions = await loadExtensions(undefined, { repo: workspace.kind === "git" ? workspace.url : undefined });
    const settings = { ...prompt.settings, model, limits, extensions };
    return { config, prompt: { ...prompt, settings, operator: await localSettings(config, root, model) } };
  } catch (cause) {
    throw new DrydockError("invalid", messageOf(cause), { cause });
  }
}

/** Matches the routes that take a prompt. */
export const PROMPT_PATH = /^\/v1\/(?:schedules|sessions(?:\/(\w+)\/prompts)?)$/;

interface Sent {
  path: string;
  headers: Record<string, string>;
  body: Buffer;
}

/** A local prompt brings its own settings, keys and extensions. They are added here, so the browser never has them. */
export async function submitLocally(client: Client, home: string, { path, headers, body }: Sent) {
  const read = <Schema extends z.ZodType>(schema: Schema) => parse(schema, parseJson(body), "body");
  async function complete(start: z.output<typeof Start>) {
    const { config, prompt } = await settle(home, start.prompt, start.workspace);
    const settings = { ...prompt.settings, project: projectPart(config), vouched: vouchedIn(config, start) };
    return { ...start, image: start.image ?? config.image, prompt: { ...prompt, settings } };
  }
  async function withFiles(submitted: { session_id: string }, { settings }: NewPrompt) {
    await sendExtensionFiles(client, submitted.session_id, settings?.extensions);
    return submitted;
  }

  if (path === "/v1/schedules") {
    const schedule = read(Scheduled);
    return client.call("POST /v1/schedules", {
      headers,
      body: { ...schedule, session: await complete(schedule.session) },
    });
  }
  const session = PROMPT_PATH.exec(path)?.[1];
  if (!session) {
    const start = await complete(read(Start));
    return withFiles(await client.call("POST /v1/sessions", { headers, body: start }), start.prompt);
  }
  const { workspace } = await client.call("GET /v1/sessions/{session}", { session });
  const { prompt } = await settle(home, read(Asked), workspace);
  return withFiles(
    await client.call("POST /v1/sessions/{session}/prompts", { session, headers, body: prompt }),
    prompt,
  );
}
