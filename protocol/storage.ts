import type { EventType } from "./events.ts";

/** A new event type does not compile until it is listed here. */
export const isStored: Record<EventType, boolean> = {
  session_created: true,
  prompt: true,
  snapshot: true,
  extension_files: true,
  run_started: true,
  mode_changed: true,
  cancel_requested: true,
  budget_changed: true,
  sharing_changed: true,
  approval_resolved: true,
  asleep: true,
  step_named: true,
  rewound: true,
  forked: true,
  child_of: true,
  child_started: true,
  child_ended: true,
  child_asleep: true,
  imported: true,
  moved: true,
  tunnel_opened: true,
  tunnel_closed: true,
  image_pinned: true,
  service_pinned: true,
  grounded: true,
  assistant_message: true,
  model_used: true,
  titled: true,
  tool_started: true,
  tool_result: true,
  notice: true,
  mcp_server: true,
  hook_ran: true,
  compacted: true,
  plan: true,
  plan_step: true,
  todos: true,
  memory_proposed: true,
  checkpoint: true,
  rolled_back: true,
  approval_requested: true,
  approval_withdrawn: true,
  egress: true,
  repair_check: true,
  repair_reproduced: true,
  repair_round: true,
  repair_judged: true,
  repair_verdict: true,
  repair_receipt: true,
  run_finished: true,
  text_delta: false,
  reasoning_delta: false,
  tool_output: false,
  model_retry: false,
  progress: false,
};

export const isEventType = (name: string): name is EventType => Object.hasOwn(isStored, name);

/** PostgreSQL refuses NUL and providers refuse half a surrogate pair, so neither is ever stored. */
export const storableText = (text: string) => text.toWellFormed().replaceAll("\0", "\u2400");

/** JSON whose strings have passed `mend`, which may change only NUL and half surrogate pairs. */
export function mendedJson(value: unknown, mend: (text: string) => string): string {
  // Both come out as escapes. Few values hold either, and a replacer takes several times as long.
  const json = JSON.stringify(value);
  if (!/\\u(0000|d)/.test(json)) return json;
  return JSON.stringify(value, (_key, field) => (typeof field === "string" ? mend(field) : field));
}

/** The one way an event becomes text. */
export const serialize = (value: unknown) => mendedJson(value, storableText);
