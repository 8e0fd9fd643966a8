import { randomUUID } from "node:crypto";
import type { z } from "zod";
import { DrydockError } from "../../protocol/errors.ts";
import { packsOf } from "../../protocol/extensions/send-packs.ts";
import { type NewSchedule, type Schedule, scheduleLimits } from "../../protocol/schedules.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { serialize, storableText } from "../../protocol/storage.ts";
import type { Handlers } from "../api/handler.ts";
import { audit } from "../audit/record.ts";
import type { UserCaller } from "../identity/callers.ts";
import { holdsRole, projectsWhere, requireRole } from "../identity/rights.ts";
import type { Plane } from "../plane.ts";
import { requireMode } from "../sessions/mode.ts";
import { admitSession } from "../sessions/submit.ts";
import { titleOf } from "../sessions/title.ts";
import { alone } from "../store/alone.ts";
import type { Sql } from "../store/database.ts";
import { readProject } from "../team/projects.ts";
import { advance, SCHEDULE_SETTINGS, type ScheduleRow, startRun } from "./fire.ts";
import { firstTime, nextTime } from "./timing.ts";

type Asked = z.output<typeof NewSchedule>;
/** Without the prompt, which may be large. */
const SHOWN = [
  ...(["id", "name", "owner", "project", "title", "workspace", "timing", "missed", "paused"] as const),
  ...(["due_at", "last_at", "last_session", "last_problem", "created_at"] as const),
];

const describe = ({ due_at, ...row }: Pick<ScheduleRow, (typeof SHOWN)[number]>): Schedule => ({
  ...row,
  workspace: JSON.parse(row.workspace),
  timing: JSON.parse(row.timing),
  paused: Boolean(row.paused),
  next_at: due_at,
});

const shown = async (sql: Sql, id: string) =>
  describe(await sql.selectFrom("schedules").select(SHOWN).where("id", "=", id).executeTakeFirstOrThrow());

/** What would refuse every run is refused now. It is all judged again at each firing. */
async function admit(plane: Plane, caller: UserCaller, { session, directory }: Asked): Promise<string> {
  const { workspace, prompt } = session;
  const refuse = (message: string) => new DrydockError("invalid", message);
  const { user, project: own } = prompt.settings.extensions ?? {};
  if (!plane.ownFiles && (directory || prompt.operator || [user, own].flatMap((each) => packsOf(each)).length > 0)) {
    throw refuse("A server cannot read your folder, extensions or keys later. Schedule a git URL with --repo.");
  }
  if ((workspace.kind === "tree") !== Boolean(directory) || prompt.sends_snapshot) {
    throw refuse("Nobody is there to send files. Give `directory` with a tree workspace, and only then.");
  }
  const project = await admitSession(plane, caller, session);
  const operator = prompt.operator ?? plane.operators.server;
  if (!(prompt.settings.model ?? operator.model)) throw refuse("No model is chosen. Pass --model, like openai/gpt-5.");
  requireMode(prompt.settings.mode, operator, (await readProject(plane.database.sql, project)).policy);
  return project;
}

async function add(plane: Plane, caller: UserCaller, asked: Asked, key: string): Promise<Schedule> {
  const { database, secrets, prompts } = plane;
  const project = await admit(plane, caller, asked);
  const { operator, grounding: _grounding, ...prompt } = await prompts.redact(project, asked.session.prompt);
  const created_at = Date.now();
  const due_at = await firstTime(asked.timing, created_at);
  const id = digestOf([caller.name, key]).slice(0, 16);
  const { name = id, timing, missed, directory } = asked;
  return alone(database, async (tx) => {
    const own = await tx.selectFrom("schedules").select(["id", "name"]).where("owner", "=", caller.name).execute();
    if (own.some((other) => other.id === id)) return shown(tx, id);
    if (own.some((other) => other.name === name))
      throw new DrydockError("conflict", `You already have a schedule ${name}. Remove it, or choose another name.`);
    if (own.length >= scheduleLimits.perUser)
      throw new DrydockError("too_large", `You have ${own.length} schedules already. Remove one.`);
    const row: ScheduleRow = {
      ...{ id, name, project, missed, due_at, created_at },
      owner: caller.name,
      confined_to: JSON.stringify(caller.confinedTo),
      title: titleOf(prompt.text),
      workspace: serialize(asked.session.workspace),
      timing: serialize(timing),
      session: serialize({ ...asked.session, project, prompt }),
      directory: directory ? storableText(directory) : null,
      paused: 0,
      version: 0,
      last_at: null,
      last_session: null,
      last_problem: null,
    };
    await tx.insertInto("schedules").values(row).execute();
    if (operator) await secrets.keepOwn(tx, caller, SCHEDULE_SETTINGS, id, JSON.stringify(operator));
    await audit(tx, caller, "schedule.add", id, { project, name, timing });
    await database.announce(tx, "schedules");
    return shown(tx, id);
  });
}

export function scheduleRoutes(plane: Plane) {
  const { database, secrets } = plane;
  const { sql } = database;

  /** One that the caller may not see looks like one that does not exist. */
  async function find(from: Sql, caller: UserCaller, id: string) {
    const named = from.selectFrom("schedules").selectAll().where("id", "=", id);
    const row = await database.locking(named, "wait").executeTakeFirst();
    return row && holdsRole(caller, row.project, row.owner === caller.name ? "viewer" : "admin") ? row : undefined;
  }

  /** Whatever starts runs spends the owner's rights and budget, so an admin can only stop them. */
  async function require(from: Sql, caller: UserCaller, id: string, starts: boolean) {
    const row = await find(from, caller, id);
    if (!row) throw new DrydockError("not_found", `There is no schedule ${id}. List them with \`agent schedule\`.`);
    if (starts && row.owner !== caller.name)
      throw new DrydockError("forbidden", `This schedule runs as ${row.owner}. Ask them, or add your own.`);
    if (starts) requireRole(caller, row.project, "member");
    return row;
  }

  return {
    async "GET /v1/schedules"({ caller }) {
      const all = sql.selectFrom("schedules").select(SHOWN).orderBy("created_at");
      const led = projectsWhere(caller, "admin");
      const theirs = all.where((eb) =>
        eb.or([eb("owner", "=", caller.name), ...led.map((project) => eb("project", "=", project))]),
      );
      const rows = await (caller.admin ? all : theirs).execute();
      return { schedules: rows.filter(({ project }) => holdsRole(caller, project, "viewer")).map(describe) };
    },

    "POST /v1/schedules": ({ caller, body, header }) =>
      add(plane, caller, body, header("idempotency-key") ?? randomUUID()),

    "PATCH /v1/schedules/{schedule}": ({ caller, params, body: { paused } }) =>
      sql.transaction().execute(async (tx) => {
        const row = await require(tx, caller, params.schedule, !paused);
        if (Boolean(row.paused) !== paused) {
          const due_at = paused ? null : await nextTime(JSON.parse(row.timing), row.created_at, Date.now());
          await advance(tx, row, { paused: paused ? 1 : 0, due_at });
          await audit(tx, caller, paused ? "schedule.pause" : "schedule.resume", row.id, { project: row.project });
          await database.announce(tx, "schedules");
        }
        return shown(tx, row.id);
      }),

    async "POST /v1/schedules/{schedule}/runs"({ caller, params, header }) {
      const row = await require(sql, caller, params.schedule, true);
      return { session_id: await startRun(plane, row, {}, header("idempotency-key")) };
    },

    "DELETE /v1/schedules/{schedule}": ({ caller, params }) =>
      sql.transaction().execute(async (tx) => {
        const row = await find(tx, caller, params.schedule);
        if (!row) return {};
        await tx.deleteFrom("schedules").where("id", "=", row.id).execute();
        await secrets.dropOwn(tx, SCHEDULE_SETTINGS, row.id);
        await audit(tx, caller, "schedule.remove", row.id, { project: row.project, name: row.name });
        return {};
      }),
  } satisfies Partial<Handlers>;
}
