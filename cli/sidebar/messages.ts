// What the editor's sidebar asks of `agent sidebar`, over JSON-RPC.
import { NotificationType, RequestType, RequestType0 } from "vscode-jsonrpc";
import type { Attached } from "../../protocol/attached.ts";
import type { StreamEvent } from "../../protocol/events.ts";
import type { PermissionMode } from "../../protocol/policy.ts";
import type { Session } from "../../protocol/sessions.ts";

interface Overview {
  protocol: number;
  isRemote: boolean;
  mode: PermissionMode;
  sessions: Session[];
}

export interface Message {
  /** Absent, it starts one. */
  session?: string;
  text: string;
  attached: Attached[];
  mode: PermissionMode;
  model?: string;
}

/** A side that does not exist is empty. */
export interface ChangedFile {
  path: string;
  before: string;
  after: string;
}

/** The only routes that a sidebar can call as they are. */
export const RELAYED_ROUTES = [
  "GET /v1/sessions/{session}",
  "GET /v1/sessions/{session}/events",
  "POST /v1/sessions/{session}/approvals/{approval}",
  "POST /v1/sessions/{session}/cancel",
  "POST /v1/sessions/{session}/mode",
] as const;

export const requests = {
  overview: new RequestType0<Overview, void>("overview"),
  send: new RequestType<Message, { session_id: string; seq: number }, void>("send"),
  /** Sends `event` notifications until it is cancelled. */
  follow: new RequestType<{ session: string; after: number; stream: number }, void, void>("follow"),
  changes: new RequestType<{ session: string }, ChangedFile[], void>("changes"),
  pull: new RequestType<{ session: string }, string, void>("pull"),
};

export const notifications = {
  event: new NotificationType<{ stream: number; event: StreamEvent }>("event"),
  /** About changes on their way to the directory. */
  note: new NotificationType<{ text: string }>("note"),
};
