import type { EventEmitter } from "node:events";
import type { Compilable, Kysely, OperationNodeSource, SelectQueryBuilder } from "kysely";
import type { EventType } from "../../protocol/events.ts";
import type { FullText } from "./full-text.ts";
import type { Tables } from "./tables.ts";

/** The database, or a transaction on it. */
export type Sql = Kysely<Tables>;
export type Write = Compilable & OperationNodeSource;

export interface Entry {
  type: EventType;
  /** A transient event has that of the last stored event before it. */
  seq: number;
  /** Left out of a stored event that is too large to send between replicas. */
  json?: string;
}

/** What one commit did to one session. */
export interface News {
  session: string;
  entries: Entry[];
  epoch: number;
  job: Tables["sessions"]["job"];
  /** The number of the runner's batch that the entries came in. */
  batch?: number;
  /** The session gave up a reservation, which others of its owner or its project may be waiting for. */
  freed?: { owner: string; project: string };
  /** It put something in an inbox, which webhooks may have to send. */
  posted?: true;
}

/** What a replica may be holding in memory, and must read again when it changes. */
export type Topic =
  "signing keys" | "schedules" | "webhooks" | `${"user" | "token" | "session" | "pull request"} ${string}`;

export type Signals = EventEmitter<{
  /** Every replica hears all news, in the order of the commits. */
  news: [News];
  /** What is read from now on shows the change that was announced. */
  changed: [Topic];
  relayed: [string];
  /** Contact with the database was lost and is back, so news may have been missed. */
  reconnected: [];
}>;

/** A transaction leaves its last writes to the database, which may send them all in one round trip. */
interface Outcome<Result> {
  result: Result;
  writes: Write[];
  news: News[];
}

/** All that differs between SQLite and PostgreSQL. */
export interface Database {
  sql: Sql;
  signals: Signals;
  /** The collation that sorts text by its bytes. */
  byteOrder: string;
  fullText: FullText;
  commit<Result>(work: (tx: Sql) => Promise<Outcome<Result>>): Promise<Result>;
  /** Tells every replica, this one too, of a change that the transaction makes. */
  announce(tx: Sql, topic: Topic): Promise<void>;
  /** Passes texts of under 8,000 bytes to every replica, this one too, in order. They are not stored. */
  relay(payloads: string[]): Promise<void>;
  /** Holds the selected rows until the transaction ends. */
  locking<Table extends keyof Tables, Row>(
    query: SelectQueryBuilder<Tables, Table, Row>,
    whenHeld: "wait" | "skip",
  ): SelectQueryBuilder<Tables, Table, Row>;
  /** Makes other replicas that call this wait until the transaction ends. */
  excludeReplicas(tx: Sql): Promise<void>;
  /** Runs a small write that must succeed even though our own disk is full. */
  withReserve(write: () => Promise<void>): Promise<void>;
  close(): Promise<void>;
}
