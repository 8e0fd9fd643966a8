import { DrydockError } from "../../protocol/errors.ts";
import type { Handlers } from "../api/handler.ts";
import { auditWrite } from "../audit/record.ts";
import { visibleTo } from "../identity/rights.ts";
import type { Plane } from "../plane.ts";
import { describeSession, fromRow } from "../sessions/record.ts";
import { storableLine } from "../sessions/title.ts";
import { type Matches, sessionWords } from "../store/full-text.ts";
import { fewSeenBy } from "./few.ts";
import { termsOf } from "./words.ts";

export const searchRoutes = ({ database, sessions, indexer, prompts }: Plane) =>
  ({
    async "GET /v1/search"({ caller, query: { words, limit } }) {
      const terms = termsOf(words);
      if (terms.length === 0) {
        throw new DrydockError("invalid", "Only letters and digits are searched for. Give at least one word.");
      }
      await indexer.catchUp(caller);
      const find = (matches: Matches) => {
        // Matches are looked up one by one until the page is full. Given a join, both databases read every session.
        const page = database.sql
          .selectFrom(matches.as("found"))
          .select(["key", "position"])
          .where(({ eb, selectFrom }) => {
            const visible = selectFrom("sessions").select("id").where(visibleTo(caller)).where("parent", "is", null);
            return eb(visible.whereRef("id", "=", "found.key"), "is not", null);
          })
          .orderBy("position", "desc")
          .limit(limit);
        const rows = database.sql.selectFrom(page.as("page")).crossJoin("sessions").whereRef("id", "=", "key");
        return rows.selectAll("sessions").orderBy("position", "desc").execute();
      };
      const described = (rows: Awaited<ReturnType<typeof find>>) => ({
        sessions: rows.map((row) => describeSession(fromRow(row))),
      });
      const few = await fewSeenBy(database.sql, caller);
      if (few) return described(await find(database.fullText.matchesAmong(sessionWords, terms, few)));
      // Common words fill the page from the sessions that were active last.
      const last = database.fullText.lastMatches?.(sessionWords, terms);
      const recent = last ? await find(last) : [];
      const rows = recent.length === limit ? recent : await find(database.fullText.matches(sessionWords, terms));
      return described(rows);
    },

    async "PUT /v1/sessions/{session}/title"({ caller, params, body, session: read }) {
      const { project } = await read();
      const title = storableLine((await prompts.redact(project, { text: body.title })).text);
      await sessions.change(params.session, ({ tx, session, writes }) => {
        if (session.title === title) return;
        session.title = title;
        session.state.titled = true;
        // From the start, so that the old title's words go.
        session.unindexed_after = 0;
        writes.push(auditWrite(tx, caller, "session.rename", session.id, { project }));
      });
      return { title };
    },
  }) satisfies Partial<Handlers>;
