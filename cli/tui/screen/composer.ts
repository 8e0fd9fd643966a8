import { Editor, type TUI } from "@earendil-works/pi-tui";
import { inert } from "../../output/print.ts";
import type { App } from "../app.ts";
import { completion } from "../input/completion.ts";
import { addToHistory, readHistory } from "../input/history.ts";
import { droppedImage } from "../input/images.ts";
import { t } from "../language.ts";
import { accent, dim, unstyled, yellow } from "../view/style.ts";
import { clip } from "../view/text.ts";
import { asPaste, pastedText, type Screen } from "./screen.ts";

const selectList = { selectedPrefix: accent, selectedText: accent, description: dim, scrollInfo: dim, noMatch: dim };

const typeable = (text: string) => inert(text.replace(/\r\n?/g, "\n"));

/** Where messages are written. */
export class Composer {
  private readonly editor: Editor;

  constructor(
    private readonly app: App,
    screen: Screen,
  ) {
    const cwd = app.options.cwd ?? ".";
    // The editor asks its host only for the terminal's height, and for a new frame.
    const host: Pick<TUI, "terminal" | "requestRender"> = screen;
    this.editor = new Editor(
      host as TUI,
      { borderColor: unstyled, selectList },
      { paddingX: 2, autocompleteMaxVisible: 8 },
    );
    this.editor.focused = true;
    this.editor.setAutocompleteProvider(completion(app));
    for (const text of readHistory(cwd)) this.editor.addToHistory(text);
    this.editor.onSubmit = (text) => {
      if (!text) return;
      app.enter(text);
      this.editor.addToHistory(text);
      addToHistory(cwd, text);
    };
  }

  get isEmpty(): boolean {
    return this.editor.getText() === "";
  }

  get isCompleting(): boolean {
    return this.editor.isShowingAutocomplete();
  }

  get isCommand(): boolean {
    return this.editor.getText().startsWith("!");
  }

  get text(): string {
    return this.editor.getExpandedText();
  }

  set text(text: string) {
    this.editor.setText("");
    // As a paste, a long text is folded into one mark.
    this.editor.handleInput(asPaste(typeable(text)));
  }

  onKey(data: string): void {
    const pasted = pastedText(data);
    this.editor.handleInput(pasted === undefined ? data : asPaste(typeable(droppedImage(pasted) ?? pasted)));
  }

  lines(width: number): string[] {
    const border = this.isCommand ? yellow : dim;
    // Styled once a line, where the editor would style each character.
    const [top = "", first = "", ...rest] = this.editor
      .render(width)
      .map((line) => (line.startsWith("─") ? border(line) : line.trimEnd()));
    const invitation = this.app.isBusy
      ? t("Type to steer", "输入消息以调整方向")
      : t("Describe a task · / commands · @ files · ! shell", "描述任务 · / 命令 · @ 文件 · ! 终端命令");
    const sign = (this.isCommand ? yellow : accent)("❯");
    return [top, sign + (this.isEmpty ? clip(first.slice(1) + dim(invitation), width - 1) : first.slice(1)), ...rest];
  }
}
