import { chmodSync, mkdirSync } from "node:fs";
import type { Logger } from "pino";
import { DrydockError } from "../protocol/errors.ts";
import type { OperatorSettings } from "../protocol/operator.ts";
import type { OidcSettings, RateLimits } from "../protocol/sign-in.ts";
import type { ServerAddress } from "../protocol/transport.ts";
import type { WorkflowSettings } from "../protocol/workflows.ts";
import { createApi } from "./api/app.ts";
import { type Listen, listen } from "./api/listen.ts";
import type { MarkedBlobs } from "./artifacts/blobs.ts";
import { Reservations } from "./budgets/reservations.ts";
import { Courier } from "./children/courier.ts";
import type { ConsoleOptions } from "./console/front.ts";
import { serverEntrance } from "./console/server-entrance.ts";
import { Outbox } from "./github/outbox/outbox.ts";
import { handlersOf } from "./handlers.ts";
import { AccessWatch } from "./identity/access-watch.ts";
import { authenticator } from "./identity/callers.ts";
import { JobTokens } from "./identity/job-tokens.ts";
import { Throttle } from "./identity/rate-limits.ts";
import { nextDelivery, WebhookSender } from "./inbox/sender.ts";
import { claimJob } from "./jobs/claim.ts";
import { Dispatcher } from "./jobs/dispatcher.ts";
import { LeaseWatch } from "./jobs/lease-watch.ts";
import { Operators } from "./jobs/operators.ts";
import { Metrics } from "./metrics.ts";
import type { Plane } from "./plane.ts";
import { Collector, markBlobs } from "./retention/collector.ts";
import { nextFiring, startScheduler } from "./schedules/scheduler.ts";
import { Indexer } from "./search/indexer.ts";
import { openSecrets, type SecretSettings } from "./secrets/open.ts";
import { GroupCommit } from "./sessions/group-commit.ts";
import { SessionStore } from "./sessions/store.ts";
import { openBlobs, type Storage } from "./storage.ts";
import type { Database } from "./store/database.ts";
import { openDatabase } from "./store/open.ts";
import { Feed } from "./streams/feed.ts";
import { Relay } from "./tunnels/relay.ts";

export interface ControlPlaneOptions extends Storage {
  listen: Listen;
  adminToken: string;
  runnerToken: string;
  operator: OperatorSettings;
  secrets?: SecretSettings;
  /** One user's background process: prompts may bring their own settings, and the runner lives and dies with it. */
  local: boolean;
  oidc?: OidcSettings;
  workflows?: WorkflowSettings;
  githubApp?: Plane["githubApp"];
  rateLimits?: RateLimits;
  ownFiles?: Plane["ownFiles"];
  webhookAddresses?: Plane["webhookAddresses"];
  leaseMs?: number;
  /** Sessions at rest for longer than this are deleted. */
  retentionDays?: number;
  /** Without it, only the API is served. */
  console?: Pick<ConsoleOptions, "folder" | "sendPatch">;
  log: Logger;
  /** Runs as each request of a user or a job starts and ends. */
  onActivity?(): void;
}

interface ControlPlane {
  address: ServerAddress;
  /** No job is queued or running, and no stream is open. */
  isIdle(): Promise<boolean>;
  /** A schedule or a webhook's delivery will come due. */
  hasWorkAhead(): Promise<boolean>;
  close(): Promise<void>;
}

export async function startControlPlane(options: ControlPlaneOptions): Promise<ControlPlane> {
  const { home } = options;
  if (options.adminToken === options.runnerToken) {
    throw new DrydockError(
      "invalid",
      "AGENT_ADMIN_TOKEN and AGENT_RUNNER_TOKEN are the same. Give each its own value.",
    );
  }
  mkdirSync(home, { recursive: true, mode: 0o700 });
  chmodSync(home, 0o700);

  const opened: { close(): unknown }[] = [];
  const keep = <Part extends { close(): unknown }>(part: Part) => {
    opened.unshift(part);
    return part;
  };
  const closeParts = async () => {
    for (const part of opened.splice(0)) await part.close();
  };
  try {
    const database = keep(await openDatabase(home, options.databaseUrl, options.log));
    const blobs = keep(await openBlobs(options));
    const plane = await assemble(options, database, await markBlobs(database.sql, blobs));
    const waiting = [
      plane.leases,
      plane.dispatcher,
      plane.reservations,
      plane.collector,
      plane.indexer,
      plane.courier,
      plane.outbox,
      plane.feed,
      plane.relay,
    ].map(keep);
    const api = createApi(plane, handlersOf(plane));
    const { console: app, log } = options;
    const front = app
      ? (await import("./console/front.ts")).withConsole(api, { ...app, log, entrance: serverEntrance(plane) })
      : api;
    const server = keep(await listen(options.listen, front));
    // These end first, or the server would wait for their connections.
    keep({ close: () => waiting.map((part) => part.close()) });
    // The runner that held any lease here died with the previous process.
    if (options.local) await plane.leases.takeAll();
    keep(new WebhookSender(plane));
    keep(await startScheduler(plane));

    let closed: Promise<void> | undefined;
    return {
      address: server.address,
      isIdle: () => isIdle(plane),
      hasWorkAhead: async () => ((await nextFiring(plane)) ?? (await nextDelivery(plane))) !== undefined,
      close: () => (closed ??= closeParts()),
    };
  } catch (error) {
    await closeParts();
    throw error;
  }
}

async function assemble(options: ControlPlaneOptions, database: Database, blobs: MarkedBlobs): Promise<Plane> {
  const { log, leaseMs = 30_000 } = options;
  const sessions = new SessionStore(database);
  const { keyring, secrets, signingKeys, prompts } = await openSecrets(database, options);
  const courier = new Courier(database.sql, sessions, log);
  const tokens = await JobTokens.open(database, signingKeys);
  const operators = new Operators(options.operator, options.local, keyring);
  const metrics = new Metrics(database.sql);
  const claiming = { database, sessions, tokens, operators, leaseMs, metrics };
  const dispatcher = new Dispatcher(database.signals, (runner, gone) => claimJob(claiming, runner, gone));
  const { githubApp } = options;
  const outbox = new Outbox(database, { leaseMs, followsRuns: Boolean(githubApp) }, log, async (work, hold) =>
    (await import("./github/outbox/perform.ts")).perform({ plane, work, hold }),
  );
  const plane: Plane = {
    ...claiming,
    githubApp,
    outbox,
    blobs,
    secrets,
    prompts,
    dispatcher,
    courier,
    collector: new Collector({ database, sessions, blobs }, options.retentionDays, log),
    indexer: new Indexer(database.sql, sessions, log),
    reservations: new Reservations(database, sessions),
    groups: new GroupCommit(sessions),
    feed: new Feed(database.signals, sessions, log),
    relay: new Relay(database),
    // Each sweep also wakes the dispatcher, for a job that a claim skipped while a failed change held its row.
    leases: new LeaseWatch(database, sessions, leaseMs, log, metrics, () => {
      void dispatcher.wake();
      outbox.wake();
      return courier.sweep();
    }),
    authenticate: authenticator(options, tokens, database.sql),
    accessWatch: new AccessWatch(database.signals),
    throttle: options.rateLimits && new Throttle(options.rateLimits),
    oidc: options.oidc,
    workflows: options.workflows,
    ownFiles: options.ownFiles,
    webhookAddresses: options.webhookAddresses ?? (async () => []),
    log,
    onActivity: () => options.onActivity?.(),
  };
  return plane;
}

async function isIdle({ database, feed }: Plane): Promise<boolean> {
  const awake = database.sql.selectFrom("sessions").select("id").where("job", "in", ["queued", "leased"]);
  const job = await awake.limit(1).executeTakeFirst();
  return !job && !feed.hasStreams;
}
