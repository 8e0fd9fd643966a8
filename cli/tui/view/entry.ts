import type { Entry } from "../../../protocol/dialogue.ts";
import type { ApprovalAnswer, EventOf } from "../../../protocol/events.ts";
import { describeMove } from "../../../protocol/summary.ts";
import { t } from "../language.ts";
import { settledCall } from "./call.ts";
import { markdown } from "./markdown.ts";
import { accent, bold, dim, green, italic, mark, red, type Style, struck, yellow } from "./style.ts";
import { hanging, indented, oneLine, paragraph } from "./text.ts";

const LISTED_FILES = 6;

export interface Layout {
  width: number;
  /** On a server, where others may be attached. */
  withAuthors: boolean;
  unfolded: boolean;
}

export const note = (text: string, width: number, style: Style = dim) => indented(paragraph(text, width - 2, style));

export const failure = (text: string, width: number) =>
  hanging(red(mark("✗", t("Error", "错误"))), paragraph(text, width - 2, red));

export const replyLines = (text: string, width: number, isStart: boolean) => {
  const lines = markdown(text, width - 2);
  return isStart ? hanging(mark("●", t("Agent", "助手")), lines) : indented(lines);
};

export function todoLines(todos: EventOf<"todos">["todos"], width: number): string[] {
  return todos.map(({ status, text }) => {
    const line = oneLine(text, width - 4);
    if (status === "done") return `  ${green(mark("✓", t("Done", "完成")))}${dim(struck(line))}`;
    if (status === "pending") return `  ${dim(mark("○", t("To do", "待办")))}${line}`;
    return `  ${accent(mark("▸", t("Doing", "进行中")))}${bold(line)}`;
  });
}

function promptLines({ text, author, images, is_command }: EventOf<"prompt">, { width, withAuthors }: Layout) {
  const start = is_command ? yellow(mark("!", t("Command", "命令"))) : accent(mark("❯", t("Prompt", "提示")));
  const facts = [
    ...(withAuthors ? [author] : []),
    ...(images?.length ? [t(`images attached: ${images.length}`, `附图 ${images.length} 张`)] : []),
  ];
  return [...hanging(start, paragraph(text, width - 2, bold)), ...(facts.length ? note(facts.join(" · "), width) : [])];
}

function endingLines({ status, error, changed_files: files }: EventOf<"run_finished">, width: number): string[] {
  const names = [...files.slice(0, LISTED_FILES), ...(files.length > LISTED_FILES ? ["…"] : [])].join(", ");
  const count = `${files.length} ${files.length === 1 ? "file" : "files"}`;
  const interrupted = hanging(yellow(mark("■", "")), paragraph(error || t("Interrupted", "已中断"), width - 2, yellow));
  return [
    ...(status === "failed" ? failure(error ?? t("The run failed.", "运行失败。"), width) : []),
    ...(status === "cancelled" ? interrupted : []),
    ...(files.length
      ? note(
          t(`Changed ${count}: ${names} · /diff /undo`, `修改了 ${files.length} 个文件：${names} · /diff /undo`),
          width,
        )
      : []),
  ];
}

const answered = (answer: ApprovalAnswer, by: string) =>
  ({
    once: t(`Approved by ${by}`, `${by} 已批准`),
    session: t(`Approved for this session by ${by}`, `${by} 已批准，本会话内有效`),
    always: t(`Approved for always by ${by}`, `${by} 已批准，始终有效`),
    deny: t(`Denied by ${by}`, `${by} 已拒绝`),
  })[answer];

function remarkOn(entry: Entry, { withAuthors }: Layout): string | undefined {
  switch (entry.type) {
    case "approval_resolved":
      return withAuthors ? answered(entry.answer, entry.author) : undefined;
    case "mode_changed":
      return withAuthors
        ? t(`${entry.author} set the mode to ${entry.mode}`, `${entry.author} 将模式改为 ${entry.mode}`)
        : t(`The mode is now ${entry.mode}`, `模式已改为 ${entry.mode}`);
    case "model_retry": {
      const seconds = Math.ceil(entry.wait_ms / 1000);
      return `${entry.error} ${t(`Trying again in ${seconds} s.`, `${seconds} 秒后重试。`)}`;
    }
    case "egress":
      return entry.allowed ? undefined : `${t("Blocked", "已拦截")} ${entry.host}:${entry.port}: ${entry.reason}`;
    case "rolled_back":
      return t("The runner was lost; going on from the last checkpoint.", "执行器已断开，从上一个检查点继续。");
    case "asleep":
      return t("The session sleeps until the approval is answered.", "会话已休眠，审批后继续。");
    case "rewound":
      return t(`The files are back at step ${entry.step}.`, `文件已回到第 ${entry.step} 步。`);
    case "forked":
      return t(`Forked from ${entry.parent} at step ${entry.step}.`, `从 ${entry.parent} 的第 ${entry.step} 步分叉。`);
    case "moved":
      return t(
        `The session ${describeMove(entry.to)}.`,
        `会话已移到${entry.to.url ? ` ${entry.to.url}` : "用户本机"}，编号 ${entry.to.session}。`,
      );
    case "imported":
      return t(
        `${entry.author} moved the session here. What comes before is as they sent it.`,
        `${entry.author} 将会话移到了这里，此前的内容由其提供。`,
      );
    case "notice":
      return entry.text;
    default:
      return undefined;
  }
}

/** No lines, for an entry that a person need not see. */
export function entryLines(entry: Entry, layout: Layout): string[] {
  const { width, unfolded } = layout;
  switch (entry.type) {
    case "prompt":
      return promptLines(entry, layout);
    case "assistant_message": {
      const thought = unfolded && entry.reasoning.trim();
      const reply = entry.text.trim() ? replyLines(entry.text, width, true) : [];
      return thought ? [...note(thought, width, (line) => dim(italic(line))), ...reply] : reply;
    }
    case "call":
      return settledCall(entry, width, unfolded);
    case "todos":
      return todoLines(entry.todos, width);
    case "run_finished":
      return endingLines(entry, width);
    default: {
      const remark = remarkOn(entry, layout);
      return remark ? note(remark, width) : [];
    }
  }
}
