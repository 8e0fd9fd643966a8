import type { Sql } from "../store/database.ts";

/** A query for a session's stored events, as JSON. */
export const eventsOf = (sql: Sql, session: string) =>
  sql.selectFrom("events").select("json").where("session_id", "=", session);
