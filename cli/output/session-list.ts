import { formatCost } from "../../protocol/money.ts";
import type { Session } from "../../protocol/sessions.ts";
import type { RemoteOption } from "../connect.ts";
import { printList } from "./list.ts";
import { localTime } from "./units.ts";

export interface ListOptions extends RemoteOption {
  limit: number;
  json?: boolean;
}

export const printSessions = (sessions: Session[], options: ListOptions, whenEmpty: string) =>
  printList<Session>(
    sessions,
    options,
    {
      SESSION: ({ id }) => id,
      ...(options.remote && {
        PROJECT: ({ project }) => project,
        OWNER: ({ owner, shared }) => (shared ? `${owner} (shared)` : owner),
      }),
      STATUS: ({ status, moved_to }) => (moved_to ? "moved" : status),
      UPDATED: ({ updated_at }) => localTime(updated_at),
      TOKENS: ({ usage }) => String(usage.input_tokens + usage.output_tokens),
      COST: ({ cost_micros }) => (cost_micros === null ? "-" : formatCost(cost_micros)),
      TASK: ({ title }) => title,
    },
    whenEmpty,
  );
