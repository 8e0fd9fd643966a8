import { type RawBuilder, sql } from "kysely";

/** `word` holds only letters, marks and digits, so neither database can read it as syntax. */
export interface Term {
  word: string;
  isPrefix: boolean;
}

/** Each database's own index of `session_words`. It follows the table by itself, so a backup needs only the table. */
export interface FullText {
  /** Makes the index, while the table is empty. */
  setup: string[];
  /** The `session_id` and `recency` of each row that has all the terms. */
  matches(terms: Term[]): RawBuilder<{ session_id: string; recency: number }>;
}

const addRow = "insert into word_index (rowid, words) values (new.position, new.words)";
const dropRow = "insert into word_index (word_index, rowid, words) values ('delete', old.position, old.words)";

export const sqliteFullText: FullText = {
  setup: [
    "drop table if exists word_index",
    `create virtual table word_index using fts5 (
      words, content = session_words, content_rowid = position, tokenize = ascii, detail = none, columnsize = 0)`,
    // Otherwise a deleted session's words stay in the file until the index is next merged.
    "insert into word_index (word_index, rank) values ('secure-delete', 1)",
    `create trigger words_added after insert on session_words begin ${addRow}; end`,
    `create trigger words_dropped after delete on session_words begin ${dropRow}; end`,
    `create trigger words_changed after update on session_words begin ${dropRow}; ${addRow}; end`,
  ],
  matches: (terms) => sql`(
    select session_id, word_index.rowid as recency from word_index cross join session_words on position = word_index.rowid
    where word_index match ${terms.map(({ word, isPrefix }) => `"${word}"${isPrefix ? "*" : ""}`).join(" ")})`,
};

/**
 * The casts go round PostgreSQL's parser, which splits and folds words by the database's locale. Without `offset 0`,
 * it looks for a rare word by reading every row in the order of the results.
 */
export const postgresFullText: FullText = {
  setup: [
    `alter table session_words add column lexemes tsvector
      generated always as (array_to_tsvector(array_remove(string_to_array(words, ' '), ''))) stored`,
    "create index word_index on session_words using gin (lexemes)",
  ],
  matches: (terms) => sql`(
    select session_id, position as recency from session_words
    where lexemes @@ ${terms.map(({ word, isPrefix }) => `'${word}'${isPrefix ? ":*" : ""}`).join(" & ")}::tsquery
    offset 0)`,
};
