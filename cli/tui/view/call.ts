import { visibleWidth } from "@earendil-works/pi-tui";
import type { CallEntry } from "../../../protocol/dialogue.ts";
import type { EventOf, ToolCall } from "../../../protocol/events.ts";
import { type CallIntent, callIntent } from "../../../protocol/intent.ts";
import { keyName } from "../input/keys.ts";
import { t } from "../language.ts";
import { changeCount, type Row, styled, textRows } from "./diff.ts";
import { layOut } from "./rows.ts";
import { bold, dim, green, look, mark, red, unstyled, yellow } from "./style.ts";
import { clip, duration, indented, moreLines, oneLine } from "./text.ts";

const FOLDED_OUTPUT = 5;
const FOLDED_CHANGE = 16;
const FOLDED_OWN_OUTPUT = 40;

type Intent = Omit<CallIntent, "change"> & { change?: Row[] };

export function intentOf(call: ToolCall): Intent {
  const intent = callIntent(call);
  return { ...intent, verb: oneLine(intent.verb, 40), change: intent.change?.map(styled) };
}

function outcomeMark(outcome: EventOf<"tool_result">["outcome"]): string {
  if (outcome === "ok") return green(mark("✓", t("Done", "完成")));
  if (outcome === "error") return red(mark("✗", t("Failed", "失败")));
  return yellow(mark("○", outcome === "interrupted" ? t("Interrupted", "已中断") : t("Refused", "已拒绝")));
}

function heading(start: string, { verb, target }: Intent, detail: string, width: number): string {
  const end = detail && `  ${detail}`;
  return clip(
    `${start}${bold(verb)} ${oneLine(target, width - visibleWidth(`${start}${verb} ${end}`))}`.trimEnd() + end,
    width,
  );
}

const gutter = (lines: string[]) => (look.plain ? lines : lines.map((line) => `  ${dim("│")} ${line}`));

const foldNote = (count: number) => dim(look.plain ? moreLines(count) : `${moreLines(count)} (${keyName("unfold")})`);

/** The end of an output is where a command says how it went. */
function lastLines(rows: Row[], width: number, most: number): string[] {
  const shown = rows.length > most + 1 ? rows.slice(-most) : rows;
  const lines = shown.map((row) => {
    const { lines, left } = layOut([row], width - 1, 1);
    return `${lines[0]}${left ? dim("…") : ""}`;
  });
  return shown === rows ? lines : [foldNote(rows.length - most), ...lines];
}

function firstLines(rows: Row[], width: number, most: number): string[] {
  const { lines, left } = layOut(rows, width, most);
  return left ? [...lines, foldNote(left)] : lines;
}

export function runningCall({ call, live }: CallEntry, start: string, width: number): string[] {
  const output = lastLines(textRows(live.trimEnd(), dim).slice(-FOLDED_OUTPUT), width - 4, FOLDED_OUTPUT);
  return [heading(start, intentOf(call), "", width), ...gutter(output)];
}

export function settledCall({ call, result, byUser, waited }: CallEntry, width: number, unfolded: boolean): string[] {
  if (!result || (call.name === "todo_write" && result.outcome === "ok")) return [];
  const { outcome, duration_ms } = result;
  const intent = intentOf(call);
  const change = outcome === "ok" ? intent.change : undefined;
  const output = textRows(result.output.trimEnd(), byUser ? unstyled : dim);
  const inner = width - 4;
  const time = duration_ms >= 2000 && !intent.quiet && !waited ? dim(duration(duration_ms)) : "";
  const head = heading(outcomeMark(outcome), intent, change ? changeCount(change) : time, width);

  if (unfolded) {
    const isCut = !head.includes(intent.target.trim());
    const whole = isCut ? indented(layOut(textRows(intent.target), width - 2).lines) : [];
    return [head, ...whole, ...gutter(layOut(change ?? output, inner).lines)];
  }
  if (change) return [head, ...gutter(firstLines(change, inner, FOLDED_CHANGE))];
  // What an interrupted call says of itself is meant for the model.
  if ((outcome === "ok" && intent.quiet && !byUser) || (outcome === "interrupted" && !duration_ms)) return [head];
  if (byUser)
    return gutter(
      output.length > FOLDED_OWN_OUTPUT ? lastLines(output, inner, FOLDED_OWN_OUTPUT) : layOut(output, inner).lines,
    );
  const isMessage = call.name !== "bash" || (outcome !== "ok" && outcome !== "error");
  return [head, ...gutter((isMessage ? firstLines : lastLines)(output, inner, FOLDED_OUTPUT))];
}
