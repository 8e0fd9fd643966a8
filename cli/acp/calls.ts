import type { ToolCall as Shown, ToolCallContent, ToolKind } from "@agentclientprotocol/sdk";
import { spelledOut } from "../../protocol/active-text.ts";
import type { EventOf, ToolCall } from "../../protocol/events.ts";
import { argumentsOf, callIntent } from "../../protocol/intent.ts";
import { cutAfter, oneLine } from "../../protocol/shorten.ts";
import { fenced } from "../../protocol/transcript.ts";
import { parsePatch } from "../../runner/tools/files/patch/parse.ts";
import type { Paths } from "./paths.ts";

const TITLE_LENGTH = 200;

const KINDS = new Map<string, ToolKind>([
  ["bash", "execute"],
  ["read", "read"],
  ["web_fetch", "fetch"],
  ["todo_write", "think"],
  ["task", "think"],
  ...["write", "edit", "apply_patch"].map((name) => [name, "edit"] as const),
  ...["glob", "grep", "code_search", "code_graph", "web_search"].map((name) => [name, "search"] as const),
]);

/** An editor draws text as Markdown, which a command or its output is not. */
export const verbatim = (text: string): ToolCallContent => ({
  type: "content",
  content: { type: "text", text: fenced(spelledOut(text)) },
});

interface Edit {
  path: string;
  oldText: string | null;
  newText: string;
}

function editsInPatch(patch: string): Edit[] {
  const side = (steps: string[], without: string) =>
    steps.flatMap((step) => (step.startsWith(without) ? [] : step.slice(1))).join("");
  try {
    return parsePatch(patch).flatMap(({ action, path, hunks }) =>
      hunks.map(({ steps }) => ({
        path,
        oldText: action === "add" ? null : side(steps, "+"),
        newText: side(steps, "-"),
      })),
    );
  } catch {
    // The call's own result says what is wrong with it.
    return [];
  }
}

function editsOf(call: ToolCall, current: (path: string) => string | undefined): Edit[] {
  const given = argumentsOf(call);
  const path = given("path");
  if (call.name === "write") return [{ path, oldText: current(path) ?? null, newText: given("content") }];
  if (call.name === "edit") return [{ path, oldText: given("old_string"), newText: given("new_string") }];
  return call.name === "apply_patch" ? editsInPatch(given("patch")) : [];
}

/** A call as an editor shows it. `readsDisk` is for one that is about to change the user's own files. */
export function showCall(call: ToolCall, paths: Paths, readsDisk: boolean): Shown & { content: ToolCallContent[] } {
  const { verb, target } = callIntent(call);
  const given = argumentsOf(call);
  const texts = new Map<string, string | undefined>();
  const current = (path: string) => {
    if (readsDisk && !texts.has(path)) texts.set(path, paths.read(path));
    return texts.get(path);
  };
  const edits = editsOf(call, current);
  const lines = new Map<string, number | undefined>();
  for (const { path, oldText } of edits) {
    if (lines.has(path)) continue;
    const text = current(path) ?? "";
    const start = oldText ? text.indexOf(oldText) : -1;
    lines.set(path, start < 0 ? undefined : text.slice(0, start).split("\n").length);
  }
  if (call.name === "read") lines.set(given("path"), /^\d{1,9}$/.test(given("offset")) ? +given("offset") : undefined);

  const title = oneLine(spelledOut(`${verb} ${target || [...lines.keys()].join(", ")}`));
  return {
    toolCallId: call.id,
    title: cutAfter(title, TITLE_LENGTH),
    kind: KINDS.get(call.name) ?? "other",
    status: "pending",
    content: edits.map(({ path, ...sides }) => {
      const onDisk = paths.onDisk(path);
      return onDisk ? { type: "diff", path: onDisk, ...sides } : verbatim(`${path}:\n${sides.newText}`);
    }),
    locations: [...lines].flatMap(([path, line]) => {
      const onDisk = paths.onDisk(path);
      return onDisk ? { path: onDisk, line } : [];
    }),
  };
}

export const showOutput = ({ output, images = [] }: EventOf<"tool_result">): ToolCallContent[] => [
  ...(output ? [verbatim(output)] : []),
  ...images.map(({ media_type, base64 }) => ({
    type: "content" as const,
    content: { type: "image" as const, mimeType: media_type, data: base64 },
  })),
];
