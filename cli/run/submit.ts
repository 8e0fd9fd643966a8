import type { Client } from "../../protocol/client.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { NewPrompt, NewSession } from "../../protocol/sessions.ts";
import { isActive } from "../../protocol/summary.ts";
import { projectPart, restrictionOf } from "../config/layers.ts";
import type { LoadedConfig } from "../config/load.ts";
import { localSettings } from "../config/project-key.ts";
import { expandCommand } from "../extensions/commands.ts";
import { loadExtensions, sendExtensionFiles } from "../extensions/load.ts";
import { rootIfAny } from "../extensions/root.ts";
import { findSession } from "../find-session.ts";
import { agentHome } from "../home.ts";
import { say } from "../output/print.ts";
import { noteIfIgnored, readRepositoryConfig } from "../team/repository-trust.ts";
import type { Tree } from "../tree/locate.ts";
import { modeIn } from "./mode.ts";
import { once } from "./once.ts";
import { reportDelivery } from "./report.ts";
import { isDelivered, requireSameTree } from "./same-tree.ts";
import type { TaskOptions } from "./task.ts";

export interface Submission {
  sessionId: string;
  /** The prompt's place in the log. */
  seq: number;
  /** The tree that the run waits to be sent. */
  tree: Tree | undefined;
}

interface SubmitParts {
  client: Client;
  config: LoadedConfig;
  tree: Tree | undefined;
  options: TaskOptions;
  extras?: Pick<NewPrompt, "images" | "is_command" | "compacts">;
}

export function vouchedIn({ own = {} }: LoadedConfig, options: Pick<TaskOptions, "image">) {
  const services = Object.values(own.services ?? {}).map(({ image }) => image);
  const images = [options.image ?? own.image, ...services].filter((image) => image !== undefined);
  return own.setup || own.build || images.length ? { setup: own.setup, build: own.build, images } : undefined;
}

/** How the project is built goes with its files, so a session that keeps its own files keeps that too. */
async function promptFor(
  text: string,
  { config, tree, options, extras }: SubmitParts,
  bringsFiles: boolean,
): Promise<NewPrompt> {
  const { maxTokens: tokens, maxCost: cost_micros } = options;
  const root = async () => tree?.root ?? (options.repo || options.chat ? undefined : rootIfAny(options.cwd));
  return {
    text: extras?.is_command || extras?.compacts ? text : await expandCommand(text, root, options),
    ...extras,
    settings: {
      model: options.model ?? config.model,
      mode: modeIn(options) ?? config.mode,
      approvals: options.ask ? "ask" : "refuse",
      limits: config.limits,
      cap: (tokens ?? cost_micros) === undefined ? undefined : { tokens, cost_micros },
      restriction: options.remote ? restrictionOf(config) : undefined,
      push: options.push,
      plan: options.plan,
      extensions: options.chat ? undefined : await loadExtensions(bringsFiles ? tree?.root : undefined, options),
      repair: options.repair,
      project: bringsFiles ? projectPart(config) : undefined,
      vouched: vouchedIn(config, options),
      untrusted_image: options.image || config.image === config.own?.image ? undefined : config.image,
    },
    // Keys never leave this machine: a server uses its operator's.
    operator: options.remote ? undefined : await localSettings(config, tree?.root, options.model),
  };
}

export async function sessionFor(text: string, parts: SubmitParts): Promise<NewSession> {
  const { config, tree, options } = parts;
  const { remote, shared, inbox } = options;
  const prompt = await promptFor(text, parts, true);
  return {
    project: options.project ?? (remote && config.project),
    shared,
    inbox,
    runs_on: options.runsOn ?? (remote ? config.runs_on : undefined),
    workspace: options.chat
      ? { kind: "none" }
      : (tree?.source ?? { kind: "git", url: options.repo ?? "", ref: options.ref }),
    image: options.image ?? config.image,
    prompt: { ...prompt, grounding: tree?.grounding },
  };
}

async function start(text: string, parts: SubmitParts): Promise<Submission> {
  const { client, tree, options } = parts;
  const { remote } = options;
  const repository = remote && tree ? await readRepositoryConfig(tree) : undefined;
  const widening = repository?.needingTrust.length ? repository : undefined;
  const session = await sessionFor(text, parts);
  const { session_id, seq } = await client.call("POST /v1/sessions", {
    headers: once(),
    body: { ...session, repository_config: repository?.worthTrusting ? repository.digest : undefined },
  });
  await sendExtensionFiles(client, session_id, session.prompt.settings?.extensions);
  // The run is under way, and must not be left without its files for the sake of a note.
  if (remote && widening)
    await noteIfIgnored(client, remote, session_id, widening).catch((error) => say(messageOf(error)));
  return { sessionId: session_id, seq, tree };
}

/** A local session takes the directory as it now is. A remote one, a fork or a running one keeps its own files. */
async function followUp(text: string, prefix: string, parts: SubmitParts): Promise<Submission> {
  const { client, options } = parts;
  const [session, { Delivery }] = await Promise.all([findSession(client, prefix), import("./delivery.ts")]);
  const { id, status, last_seq } = session;
  const directory = isDelivered(session, options.remote) ? requireSameTree(session, parts.tree) : undefined;
  const tree = isActive(status) || options.keepsFiles ? undefined : directory;
  if (tree) {
    const missed = new Delivery({ client, home: agentHome(), session: id, tree });
    // The prompt sends the directory afresh, so it needs no earlier checkpoint.
    await missed.catchUp(last_seq, { pastDamage: true });
    reportDelivery(await missed.finish());
  }
  const body = {
    ...(await promptFor(text, parts, tree !== undefined)),
    grounding: tree?.grounding,
    sends_snapshot: tree !== undefined,
  };
  const { seq } = await client.call("POST /v1/sessions/{session}/prompts", { session: id, headers: once(), body });
  await sendExtensionFiles(client, id, body.settings?.extensions);
  return { sessionId: id, seq, tree };
}

export function submit(text: string, parts: SubmitParts): Promise<Submission> {
  const { session } = parts.options;
  return session ? followUp(text, session, parts) : start(text, parts);
}
