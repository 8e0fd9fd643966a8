import { sql } from "kysely";
import { requireKnownFormat } from "../../protocol/errors.ts";
import { DEFAULT_PROJECT, FIRST_ADMIN } from "../../protocol/team.ts";
import { alone } from "./alone.ts";
import { blob, type Dialect, ofProject, ofSession } from "./columns.ts";
import type { Database, Sql } from "./database.ts";
import { secondFormat } from "./format-2.ts";
import { sessionWords } from "./full-text.ts";

/** The stored format's version is the number of these that have run. Each is SQL that both databases accept. */
export const migrationsFor = ({ byteOrder, fullText }: Dialect) => [
  [
    `create table users (
      name text collate ${byteOrder} primary key, admin integer not null, disabled integer not null, issuer text,
      subject text, created_at bigint not null, unique (issuer, subject))`,
    `insert into users values ('${FIRST_ADMIN}', 1, 0, null, null, ${Date.now()})`,
    "create table projects (name text primary key, policy text, created_at bigint not null)",
    `insert into projects values ('${DEFAULT_PROJECT}', null, ${Date.now()})`,
    `create table members (
      member text not null references users, ${ofProject}, role text not null, primary key (member, project))`,
    `create table tokens (
      id text primary key, hash text not null unique, kind text not null, owner text not null references users,
      label text not null, projects text not null, read_only integer not null, created_at bigint not null,
      expires_at bigint not null)`,
    "create index tokens_by_owner on tokens (owner)",
    `create table audit (
      id text collate ${byteOrder} primary key, at bigint not null, actor text not null, token text,
      action text not null, target text not null, project text, details text not null)`,
    ...["project", "actor", "target"].map((column) => `create index audit_by_${column} on audit (${column}, id)`),
    "create table spent_id_tokens (hash text primary key, forget_at bigint not null)",
    `create table trusts (
      ${ofProject}, config text not null, repository text not null, policy text not null, author text not null,
      created_at bigint not null, primary key (project, config))`,
    `create table sessions (
      id text collate ${byteOrder} primary key, owner text not null, title text not null, workspace text not null, image text,
      source text not null, created_at bigint not null, updated_at bigint not null, last_seq integer not null,
      job text, epoch integer not null, runner text, queued_at bigint not null, renewals bigint not null,
      ${ofProject}, shared integer not null, tab_day integer not null, tab_tokens bigint not null,
      tab_micros bigint not null, reserved_tokens bigint not null, reserved_micros bigint not null, unindexed_after integer,
      state text not null)`,
    "create index sessions_by_age on sessions (created_at, id)",
    "create index sessions_with_jobs on sessions (job, owner, project, queued_at) where job is not null",
    `create table events (
      ${ofSession}, seq integer not null, type text not null, size integer not null, json text not null,
      primary key (session_id, seq))`,
    `create table jobs (
      ${ofSession} primary key, author text not null, model text not null,
      settings text not null, sealed_operator text, traceparent text)`,
    `create table submissions (
      owner text not null, key text not null, request text not null, ${ofSession} deferrable initially deferred,
      seq integer not null, primary key (owner, key))`,
    `create table grants (
      ${ofProject}, owner text not null, id text not null, key text not null, created_at bigint not null,
      primary key (project, owner, id))`,
    `create table secrets (
      scope text not null, name text collate ${byteOrder} not null, kind text not null, content text not null,
      updated_by text not null, updated_at bigint not null, primary key (scope, name))`,
    `create table repositories (
      ${ofProject}, place text not null, prefix integer not null, host text not null, url text not null,
      write integer not null, auth text not null, secret text not null, author text not null,
      created_at bigint not null, primary key (project, place, prefix))`,
    "create index repositories_by_host on repositories (host)",
    `create table runners (
      id text primary key, token text not null, name text not null, slots integer not null, last_seen_at bigint not null)`,
    `create table signing_keys (
      kid text primary key, public_key text not null, private_key text, created_at bigint not null, retires_at bigint)`,
    `create table artifacts (
      ${ofSession}, name text not null, kind text not null, position integer not null, ${blob},
      primary key (session_id, name))`,
    `create table packs (source text not null, created_at bigint not null, ${blob}, primary key (source, sha256))`,
    `create table budgets (
      scope text not null, name text not null, period text not null, tokens bigint, cost_micros bigint,
      primary key (scope, name, period))`,
    `create table spending (
      scope text not null, name text not null, day integer not null, tokens bigint not null,
      cost_micros bigint not null, primary key (scope, name, day))`,
    "create table quotas (scope text not null, name text not null, running integer, queued integer, primary key (scope, name))",
    "create table turns (owner text primary key, taken_at bigint not null)",
    "create index sessions_unindexed on sessions (id) where unindexed_after is not null",
    `create table session_words (${ofSession} primary key, position bigint not null unique, words text not null)`,
    ...(fullText?.setup(sessionWords) ?? []),
    "create index sessions_by_source on sessions (source)",
    "create index snapshot_events on events (session_id) where type = 'snapshot'",
    "create index submissions_by_session on submissions (session_id)",
    "create index artifacts_by_blob on artifacts (blob)",
    "create index packs_by_blob on packs (blob)",
    "create table garbage (deletion text not null, key text not null, primary key (deletion, key))",
    `create table collector (
      id integer primary key, mark text not null, started_at bigint not null, checked_before bigint not null)`,
    "create table sources (source text primary key, snapshot text not null)",
  ],
  secondFormat({ byteOrder, fullText }),
];

export type Migrations = typeof migrationsFor;

export async function storedFormat(tx: Sql): Promise<number> {
  const applied = await tx.selectFrom("format").select("version").execute();
  return Math.max(0, ...applied.map((row) => row.version));
}

/** Runs those of `migrations` that have not run. */
export async function applyMigrations(tx: Sql, migrations: string[][]): Promise<void> {
  await sql`create table if not exists format (version integer primary key)`.execute(tx);
  const version = await storedFormat(tx);
  requireKnownFormat("The database", version, migrations.length);
  for (const [index, statements] of migrations.entries()) {
    if (index < version) continue;
    for (const statement of statements) await sql.raw(statement).execute(tx);
    await tx
      .insertInto("format")
      .values({ version: index + 1 })
      .execute();
  }
}

export function migrate(database: Database, migrations: Migrations): Promise<void> {
  return alone(database, (tx) => applyMigrations(tx, migrations(database)));
}
