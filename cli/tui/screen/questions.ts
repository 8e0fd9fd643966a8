import { CURSOR_MARKER, fuzzyFilter, Input, matchesKey, visibleWidth } from "@earendil-works/pi-tui";
import { isKey } from "../input/keys.ts";
import { t } from "../language.ts";
import type { Choice } from "../surface.ts";
import { accent, bold, dim } from "../view/style.ts";
import { oneLine, padded } from "../view/text.ts";
import { BOX_MARGINS, box, listHint, type Panel, pointed } from "./panel.ts";

const MOST_LISTED = 10;

type Done = (answer: string | undefined) => void;

const backsOut = (data: string) => matchesKey(data, "escape") || isKey(data, "cancel");
const leaves = (data: string, typed: Input) => isKey(data, "exit") && !typed.getValue();

/** One line of text. */
export function question(title: string, secret: boolean, done: Done, leave: () => void): Panel {
  const input = new Input();
  input.focused = true;
  return {
    lines(width) {
      const hidden = `> ${"•".repeat(Math.min(40, input.getValue().length))}${CURSOR_MARKER}`;
      const typed = secret ? [hidden] : input.render(width - BOX_MARGINS);
      return [
        ...box([bold(title), ...typed], width, accent),
        dim(`  ${t("enter to go on · esc to go back", "enter 继续 · esc 返回")}`),
      ];
    },
    onKey(data) {
      if (backsOut(data)) done(undefined);
      else if (leaves(data, input)) leave();
      else if (matchesKey(data, "enter")) done(input.getValue());
      else input.handleInput(data);
    },
  };
}

/** A list that typing narrows. */
export function picker(title: string, choices: Choice[], done: Done, leave: () => void): Panel {
  const filter = new Input();
  let matching = choices;
  let selected = 0;
  return {
    lines(width, height) {
      const most = Math.max(1, Math.min(MOST_LISTED, height - 7));
      const first = Math.max(0, selected - most + 1);
      const shown = matching.slice(first, first + most);
      const room = width - BOX_MARGINS - 4;
      const widest = (texts: string[]) => Math.max(0, ...texts.map((text) => visibleWidth(oneLine(text, room))));
      const spare = Math.max(Math.floor(room / 3), room - widest(shown.map(({ description = "" }) => description)));
      const column = Math.min(spare, widest(shown.map(({ label }) => label)));
      const rows = shown.map(
        ({ label, description = "" }, index) =>
          `${pointed(padded(oneLine(label, column), column), first + index === selected)}  ${dim(oneLine(description, room))}`,
      );
      const typed = filter.getValue()
        ? accent(oneLine(filter.getValue(), room))
        : dim(t("type to search", "输入以搜索"));
      const count = matching.length > most ? dim(`  ${selected + 1}/${matching.length}`) : "";
      const list = rows.length ? rows : [dim(t("  Nothing matches.", "  没有匹配项。"))];
      return [...box([`${bold(title)}  ${typed}${count}`, ...list], width, accent), listHint()];
    },
    onKey(data) {
      const step = matchesKey(data, "down") ? 1 : matchesKey(data, "up") ? -1 : 0;
      if (backsOut(data)) done(undefined);
      else if (leaves(data, filter)) leave();
      else if (step) selected = (selected + step + matching.length) % (matching.length || 1);
      else if (matchesKey(data, "enter")) {
        if (matching.length) done(matching[selected]?.value);
      } else {
        filter.handleInput(data);
        matching = fuzzyFilter(choices, filter.getValue(), ({ label, value }) => `${label} ${value}`);
        selected = 0;
      }
    },
  };
}
