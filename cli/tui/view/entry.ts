import type { Entry } from "../../../protocol/dialogue.ts";
import type { EventOf } from "../../../protocol/events.ts";
import { promptText } from "../../../protocol/plans.ts";
import { remarkOn } from "../../../protocol/remarks.ts";
import { t } from "../language.ts";
import { settledCall } from "./call.ts";
import { markdown } from "./markdown.ts";
import { accent, bold, dim, green, italic, mark, red, type Style, struck, yellow } from "./style.ts";
import { hanging, indented, oneLine, paragraph } from "./text.ts";

const LISTED_FILES = 6;

interface Layout {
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

function promptLines(prompt: EventOf<"prompt">, { width, withAuthors }: Layout) {
  const { author, images, is_command } = prompt;
  const start = is_command ? yellow(mark("!", t("Command", "命令"))) : accent(mark("❯", t("Prompt", "提示")));
  const facts = [
    ...(withAuthors ? [author] : []),
    ...(images?.length ? [t(`images attached: ${images.length}`, `附图 ${images.length} 张`)] : []),
  ];
  return [
    ...hanging(start, paragraph(promptText(prompt), width - 2, bold)),
    ...(facts.length ? note(facts.join(" · "), width) : []),
  ];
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
    case "memory_proposed":
      return note(`${remarkOn(entry, layout.withAuthors)} · /memory`, width);
    default: {
      const remark = remarkOn(entry, layout.withAuthors);
      return remark ? note(remark, width) : [];
    }
  }
}
