import { KeybindingsManager, type KeyId, matchesKey, setKeybindings, TUI_KEYBINDINGS } from "@earendil-works/pi-tui";
import type { Action, UiSettings } from "../settings.ts";

const usual: Record<Action, string | string[]> = {
  submit: "enter",
  newline: ["ctrl+j", "shift+enter"],
  interrupt: "escape",
  mode: "shift+tab",
  unfold: "ctrl+o",
  editor: "ctrl+g",
  suspend: "ctrl+z",
  cancel: "ctrl+c",
  exit: "ctrl+d",
};

let bound = usual;

const keysOf = (action: Action) => [bound[action]].flat() as KeyId[];

export function bindKeys(keys: UiSettings["keys"]): void {
  bound = { ...usual, ...keys };
  const editors = { "tui.input.submit": keysOf("submit"), "tui.input.newLine": keysOf("newline") };
  setKeybindings(new KeybindingsManager(TUI_KEYBINDINGS, editors));
}

export const isKey = (data: string, action: Action) => keysOf(action).some((key) => matchesKey(data, key));

export const keyName = (action: Action) => (keysOf(action)[0] ?? "").replace("escape", "esc");
