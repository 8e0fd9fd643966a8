import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../../protocol/errors.ts";
import type { PermissionMode } from "../../../protocol/policy.ts";
import type { App } from "../app.ts";
import { editExternally } from "../input/external-editor.ts";
import { isKey, keyName } from "../input/keys.ts";
import { t } from "../language.ts";
import type { Choice, Surface } from "../surface.ts";
import { activityLines, SPIN_MS } from "../view/activity.ts";
import { modes, statusLine } from "../view/status.ts";
import { dim, yellow } from "../view/style.ts";
import { Card } from "./card.ts";
import { Composer } from "./composer.ts";
import { pager } from "./pager.ts";
import type { Panel } from "./panel.ts";
import { picker, question } from "./questions.ts";
import { Screen } from "./screen.ts";

const HINT_MS = 2000;
/** Long enough for the stop to take hold of the process. */
const SUSPEND_MS = 50;

/** The prompt, with what is moving above it and the status under it. */
export class FullSurface implements Surface {
  private readonly screen = new Screen({
    lines: (width, height) => this.pager?.lines(width, height) ?? this.lines(width, height),
    isCovered: () => this.pager !== undefined,
    onKey: (data) => this.onKey(data),
  });
  private readonly composer: Composer;
  private card: Card | undefined;
  private panel: Panel | undefined;
  private pager: Panel | undefined;
  /** Kept between changes, so that a key does not lay it out again. */
  private activity: { width: number; lines: string[] } | undefined;
  private spinner: NodeJS.Timeout | undefined;
  private hint: { text: string; timer: NodeJS.Timeout; leaves: boolean } | undefined;

  constructor(private readonly app: App) {
    this.composer = new Composer(app, this.screen);
  }

  get width(): number {
    return this.screen.terminal.columns;
  }

  open(): void {
    this.screen.open();
  }

  close(): void {
    this.screen.close();
  }

  print(lines: string[]): void {
    this.screen.add(lines);
  }

  refresh(): void {
    const { approval, attachment, isBusy, transcript } = this.app;
    if (approval !== this.card?.request) {
      this.card =
        approval &&
        attachment &&
        new Card(
          approval,
          attachment.dialogue,
          () => this.refresh(),
          (lines) => transcript.print(lines),
        );
      if (approval) this.screen.terminal.write("\x07");
    }
    clearTimeout(this.spinner);
    if (isBusy && !approval) this.spinner = setTimeout(() => this.refresh(), SPIN_MS);
    this.activity = undefined;
    this.screen.requestRender();
  }

  choose(title: string, choices: Choice[]): Promise<string | undefined> {
    return this.put((done) => picker(title, choices, done, () => this.app.exit()));
  }

  ask(title: string, { secret = false } = {}): Promise<string | undefined> {
    return this.put((done) => question(title, secret, done, () => this.app.exit()));
  }

  giveBack(text: string): void {
    if (this.composer.isEmpty) this.composer.text = text;
  }

  private put(panel: (done: (answer: string | undefined) => void) => Panel): Promise<string | undefined> {
    return new Promise((resolve) => {
      this.panel = panel((answer) => {
        this.panel = undefined;
        resolve(answer);
      });
      this.refresh();
    });
  }

  private lines(width: number, height: number): string[] {
    const { app, composer, card, panel } = this;
    if (panel) return ["", ...panel.lines(width, height)];
    const usual = composer.isCommand ? yellow(t("runs in the sandbox", "在沙箱中运行")) : "";
    const status = composer.isCompleting ? [] : [statusLine(app, this.hint?.text ?? usual, width)];
    if (card && composer.isEmpty) {
      const keys = t(
        `Or type to steer · ${keyName("interrupt")} to interrupt`,
        `也可以输入消息 · ${keyName("interrupt")} 中断`,
      );
      return ["", ...card.lines(width, height - 4, true), dim(`  ${keys}`), ...status];
    }
    const prompt = [...composer.lines(width), ...status];
    if (card) return ["", ...card.lines(width, height - prompt.length - 2, false), ...prompt];
    if (this.activity?.width !== width)
      this.activity = { width, lines: app.isBusy ? activityLines(app, width, height) : [] };
    return [...this.activity.lines, "", ...prompt];
  }

  private onKey(data: string): void {
    const { app, composer, card } = this;
    const panel = this.pager ?? this.panel;
    if (isKey(data, "suspend")) this.suspend();
    else if (panel) panel.onKey(data);
    else if (isKey(data, "cancel")) this.cancel();
    else if (isKey(data, "exit") && composer.isEmpty) app.exit();
    else if (isKey(data, "interrupt") && app.isBusy && !composer.isCompleting) app.interrupt();
    else if (isKey(data, "mode")) this.nextMode();
    else if (isKey(data, "unfold")) this.unfold();
    else if (isKey(data, "editor")) this.edit();
    else if (!(composer.isEmpty && card?.onKey(data, (answer) => app.answer(answer)))) composer.onKey(data);
  }

  /** Clears the message, or else interrupts the run, or else offers to leave. */
  private cancel(): void {
    const { app, composer } = this;
    if (!composer.isEmpty) composer.text = "";
    else if (app.isBusy && !app.isInterrupting) app.interrupt();
    else if (this.hint?.leaves) app.exit();
    else this.showHint(yellow(t(`${keyName("cancel")} again to leave`, `再按一次 ${keyName("cancel")} 退出`)), true);
  }

  private nextMode(): void {
    const names = Object.keys(modes()) as PermissionMode[];
    const mode = names[names.indexOf(this.app.mode) + 1] ?? "default";
    const { style, meaning } = modes()[mode];
    this.app.setMode(mode);
    this.showHint(`${style(mode)} ${dim(meaning)}`, false);
  }

  private showHint(text: string, leaves: boolean): void {
    clearTimeout(this.hint?.timer);
    const timer = setTimeout(() => {
      this.hint = undefined;
      this.refresh();
    }, HINT_MS);
    this.hint = { text, timer, leaves };
  }

  private unfold(): void {
    const parts = this.card ? [this.card.whole(this.width)].values() : this.app.transcript.unfolded();
    this.pager = pager(parts, () => {
      this.pager = undefined;
    });
  }

  private edit(): void {
    this.stepAside(async () => {
      this.composer.text = await editExternally(this.composer.text);
    });
  }

  private suspend(): void {
    if (process.platform === "win32") return;
    this.stepAside(async () => {
      process.kill(0, "SIGTSTP");
      await sleep(SUSPEND_MS);
    });
  }

  private stepAside(work: () => Promise<void>): void {
    this.screen.close();
    work()
      .catch((error) => this.app.transcript.fail(messageOf(error)))
      .then(() => this.screen.open());
  }
}
