import { type Expression, type RawBuilder, sql } from "kysely";

/** `word` holds only letters, marks and digits, so neither database can read it as syntax. */
export interface Term {
  word: string;
  isPrefix: boolean;
}

/** A table with the columns `words` and `position`, and what its index and triggers are called. */
interface Indexed {
  table: string;
  key: string;
  index: string;
  triggers: string;
}

export const sessionWords = { table: "session_words", key: "session_id", index: "word_index", triggers: "words" };
export const memoryWords = { table: "memories", key: "id", index: "memory_index", triggers: "memory" };

export type Matches = RawBuilder<{ key: string; position: number }>;

/** Each database's own index of a table. It follows the table by itself, so a backup needs only the table. */
export interface FullText {
  /** Makes the index, while the table is empty. */
  setup(indexed: Indexed): string[];
  /** The `key` and `position` of each row that has all the terms. */
  matches(indexed: Indexed, terms: Term[]): Matches;
  /** The same among a few rows, without reading the others that match. */
  matchesAmong(indexed: Indexed, terms: Term[], keys: Expression<unknown>): Matches;
  /** The same among the last rows alone, where `matches` must find all before it can give the last. */
  lastMatches?(indexed: Indexed, terms: Term[]): Matches;
}

const sqliteMatches = ({ table, key, index }: Indexed, terms: Term[], also = sql``): Matches => sql`(
  select ${sql.id(key)} as key, ${sql.id(index)}.rowid as position
  from ${sql.id(index)} cross join ${sql.id(table)} on ${sql.id(table)}.position = ${sql.id(index)}.rowid
  where ${sql.id(index)} match ${terms.map(({ word, isPrefix }) => `"${word}"${isPrefix ? "*" : ""}`).join(" ")} ${also})`;

export const sqliteFullText: FullText = {
  setup({ table, index, triggers }) {
    const addRow = `insert into ${index} (rowid, words) values (new.position, new.words)`;
    const dropRow = `insert into ${index} (${index}, rowid, words) values ('delete', old.position, old.words)`;
    return [
      `drop table if exists ${index}`,
      `create virtual table ${index} using fts5 (
      words, content = ${table}, content_rowid = position, tokenize = ascii, detail = none, columnsize = 0)`,
      // Otherwise a deleted row's words stay in the file until the index is next merged.
      `insert into ${index} (${index}, rank) values ('secure-delete', 1)`,
      `create trigger ${triggers}_added after insert on ${table} begin ${addRow}; end`,
      `create trigger ${triggers}_dropped after delete on ${table} begin ${dropRow}; end`,
      `create trigger ${triggers}_changed after update on ${table} begin ${dropRow}; ${addRow}; end`,
    ];
  },
  matches: sqliteMatches,
  matchesAmong(indexed, terms, keys) {
    const positions = sql`select position from ${sql.id(indexed.table)} where ${sql.id(indexed.key)} in ${keys}`;
    // The plus keeps it from searching the index anew for each row.
    return sqliteMatches(indexed, terms, sql`and +${sql.id(indexed.index)}.rowid in (${positions})`);
  },
};

const LAST_ROWS = 5000;

const holdsAll = (terms: Term[]) =>
  sql`lexemes @@ ${terms.map(({ word, isPrefix }) => `'${word}'${isPrefix ? ":*" : ""}`).join(" & ")}::tsquery`;

/** Reads each of the `chosen` rows, and not the index. */
const matchesIn = ({ table, key }: Indexed, terms: Term[], chosen: Expression<unknown>): Matches => sql`(
  select key, position from (select ${sql.id(key)} as key, position, lexemes from ${sql.id(table)} ${chosen}) as chosen
  where ${holdsAll(terms)})`;

/**
 * The casts go round PostgreSQL's parser, which splits and folds words by the database's locale. Without `offset 0`,
 * it looks for a rare word by reading every row in the order of the results.
 */
export const postgresFullText: FullText = {
  setup: ({ table, index }) => [
    `alter table ${table} add column lexemes tsvector
      generated always as (array_to_tsvector(array_remove(string_to_array(words, ' '), ''))) stored`,
    `create index ${index} on ${table} using gin (lexemes)`,
  ],
  matches: ({ table, key }, terms) => sql`(
    select ${sql.id(key)} as key, position from ${sql.id(table)}
    where ${holdsAll(terms)} order by position desc offset 0)`,
  // Keys come in byte order, with which the table's own index of them cannot be used.
  matchesAmong: (indexed, terms, keys) =>
    matchesIn(
      indexed,
      terms,
      sql`where ${sql.id(indexed.key)} = any (array ${keys} collate "default") order by position desc offset 0`,
    ),
  lastMatches: (indexed, terms) => matchesIn(indexed, terms, sql`order by position desc limit ${sql.lit(LAST_ROWS)}`),
};
