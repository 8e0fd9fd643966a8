import { t } from "../language.ts";
import { accent, dim, type Style, unstyled } from "../view/style.ts";
import { clip, padded } from "../view/text.ts";

/** Something that takes the keys for a while. */
export interface Panel {
  lines(width: number, height: number): string[];
  onKey(data: string): void;
}

/** What a box's border and margins take of the width. */
export const BOX_MARGINS = 4;

export function box(lines: string[], width: number, border: Style): string[] {
  const inner = Math.max(1, width - BOX_MARGINS);
  const rule = "─".repeat(inner + 2);
  const body = lines.map((line) => `${border("│")} ${padded(clip(line, inner), inner)} ${border("│")}`);
  return [border(`╭${rule}╮`), ...body, border(`╰${rule}╯`)];
}

export const pointed = (label: string, isSelected: boolean) =>
  isSelected ? accent(`❯ ${label}`) : unstyled(`  ${label}`);

export const listHint = () =>
  dim(`  ${t("↑↓ to move · enter to choose · esc to go back", "↑↓ 移动 · enter 选择 · esc 返回")}`);
