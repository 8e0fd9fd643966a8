import { parseKey } from "@earendil-works/pi-tui";
import { isKey } from "../input/keys.ts";
import { t } from "../language.ts";
import { accent } from "../view/style.ts";
import { clip } from "../view/text.ts";
import type { Panel } from "./panel.ts";

/** Reads back through `parts`, which come newest first and are laid out only when they are reached. */
export function pager(parts: Iterator<string[]>, done: () => void): Panel {
  let lines: string[] = [];
  /** How many lines are below the screen. */
  let below = 0;
  let page = 1;
  return {
    lines(width, height) {
      page = Math.max(1, height - 1);
      while (lines.length < below + page) {
        const part = parts.next();
        if (part.done) break;
        if (part.value.length) lines = [...part.value, "", ...lines];
      }
      below = Math.max(0, Math.min(below, lines.length - page));
      const end = lines.length - below;
      const hint = accent(t("Unfolded · ↑↓ pgup pgdn to scroll · q to go back", "已展开 · ↑↓ pgup pgdn 滚动 · q 返回"));
      return [...lines.slice(Math.max(0, end - page), end), hint].map((line) => clip(line, width));
    },
    onKey(data) {
      const key = parseKey(data) ?? "";
      const moves: Record<string, number> = {
        up: 1,
        k: 1,
        down: -1,
        j: -1,
        pageUp: page,
        b: page,
        pageDown: -page,
        space: -page,
      };
      if (key === "q" || key === "escape" || isKey(data, "unfold") || isKey(data, "cancel")) done();
      else below = Math.max(0, below + (moves[key] ?? 0));
    },
  };
}
