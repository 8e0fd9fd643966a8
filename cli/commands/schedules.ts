import { resolve } from "node:path";
import type { Client } from "../../protocol/client.ts";
import { packsOf } from "../../protocol/extensions/send-packs.ts";
import { Extensions } from "../../protocol/extensions.ts";
import { describeTiming } from "../../protocol/schedule-timing.ts";
import { type Schedule, ScheduleName } from "../../protocol/schedules.ts";
import { loadConfig } from "../config/load.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";
import { printList } from "../output/list.ts";
import { print, printJson, say } from "../output/print.ts";
import { localTime } from "../output/units.ts";
import { naming } from "../remote/naming.ts";
import { once } from "../run/once.ts";
import { sessionFor } from "../run/submit.ts";
import { type TaskOptions, treeFor } from "../run/task.ts";
import { type TimingOptions, timingOf } from "../schedules/timing.ts";
import { readTask } from "./exec.ts";

type AddOptions = TaskOptions & TimingOptions & { name?: string; skipMissed?: boolean; empty?: boolean };

const nextOf = ({ paused, next_at }: Schedule) => (paused ? "paused" : next_at ? localTime(next_at) : "never");

export async function list(options: RemoteOption & { json?: boolean }): Promise<void> {
  const { schedules } = await (await connect(options)).call("GET /v1/schedules", {});
  printList<Schedule>(
    schedules,
    options,
    {
      NAME: ({ name }) => name,
      ...(options.remote && { ID: ({ id }) => id, PROJECT: ({ project }) => project, OWNER: ({ owner }) => owner }),
      WHEN: ({ timing }) => describeTiming(timing),
      NEXT: nextOf,
      LAST: ({ last_at, last_problem, last_session }) =>
        last_at ? `${localTime(last_at)} ${last_problem ? "skipped" : last_session}` : "-",
      TASK: ({ title }) => title,
    },
    'There are no schedules. Add one with: agent schedule add --every 1d "TASK"',
  );
  if (options.json) return;
  for (const { name, last_problem } of schedules) if (last_problem) say(`${name} was skipped: ${last_problem}`);
}

export async function add(words: string[], options: AddOptions): Promise<void> {
  const { remote, repo, empty, name, cwd = "." } = options;
  const timing = timingOf(options);
  if (name !== undefined && !ScheduleName.safeParse(name).success)
    throw new UsageError("A name has up to 64 lower-case letters, digits and dashes, like nightly-tests.");
  if (remote && !repo && !empty)
    throw new UsageError(
      "A server cannot read this folder later. Give --repo URL, or --empty for a task with no files.",
    );
  const text = await readTask(words, options);
  const [client, tree] = await Promise.all([connect(options), empty ? undefined : treeFor(options)]);
  const config = await loadConfig(agentHome(), tree?.root, options);
  const session = await sessionFor(text, { client, config, tree, options });
  if (empty) session.workspace = { kind: "empty" };
  const { settings } = session.prompt;
  const { user, ...extensions } = Extensions.parse(settings?.extensions ?? {});
  if (remote && settings && packsOf(user).length > 0) {
    say("Your own skills, hooks, tools and MCP servers are on this machine, so this schedule runs without them.");
    settings.extensions = { ...extensions, user: { agents: user?.agents } };
  }
  const missed = options.skipMissed ? "skip" : "run";
  const body = { name, timing, missed, session, directory: tree && resolve(cwd) } as const;
  const schedule = await client.call("POST /v1/schedules", { headers: once(), body });
  if (options.json) return printJson(schedule);
  print(schedule.name);
  say(`Its first run is at ${nextOf(schedule)}. Results arrive in: agent inbox${remote ? ` --remote ${remote}` : ""}`);
  if (!remote)
    say("The background process stays up for it. After a reboot, nothing fires until you run `agent schedule`.");
}

/** An admin also sees other people's, whose names may be the same. */
async function find(client: Client, named: string): Promise<string> {
  const { schedules } = await client.call("GET /v1/schedules", {});
  const [found, other] = schedules.filter(({ id, name }) => id === named || name === named);
  if (!found) throw new Error(`There is no schedule ${named}. List them with \`agent schedule\`.`);
  if (other) throw new Error(`Several schedules are called ${named}. Give the id, which \`agent schedule\` shows.`);
  return found.id;
}

export async function run(named: string, options: RemoteOption): Promise<void> {
  const client = await connect(options);
  const schedule = await find(client, named);
  const { session_id } = await client.call("POST /v1/schedules/{schedule}/runs", { schedule, headers: once() });
  print(session_id);
  say(`Watch it with: agent logs --follow ${naming(options.remote, session_id)}`);
}

const setPaused = (paused: boolean) => async (named: string, options: RemoteOption) => {
  const client = await connect(options);
  const schedule = await find(client, named);
  const changed = await client.call("PATCH /v1/schedules/{schedule}", { schedule, body: { paused } });
  say(paused ? `Paused ${named}.` : `Resumed ${named}. Its next run: ${nextOf(changed)}.`);
};
export const pause = setPaused(true);
export const resume = setPaused(false);

export async function rm(named: string, options: RemoteOption): Promise<void> {
  const client = await connect(options);
  await client.call("DELETE /v1/schedules/{schedule}", { schedule: await find(client, named) });
  say(`Removed ${named}.`);
}
