import { CURSOR_MARKER, isKeyRelease, ProcessTerminal, visibleWidth } from "@earendil-works/pi-tui";

const FRAME_MS = 16;
const PASTE_START = "\x1b[200~";
const PASTE_END = "\x1b[201~";

const up = (rows: number) => (rows > 0 ? `\x1b[${rows}A` : "");
const cleared = (line: string) => `\x1b[2K${line}\x1b[0m`;

export const asPaste = (text: string) => PASTE_START + text + PASTE_END;
export const pastedText = (data: string) =>
  data.startsWith(PASTE_START) ? data.slice(PASTE_START.length, -PASTE_END.length) : undefined;

/** A terminal that does not mark a paste gives it away: it has a line break with more text right behind. */
function withPasteJoined(keys: string[]): string[] {
  const isPaste = keys.slice(0, -1).includes("\r") && keys.every((key) => !key.startsWith("\x1b"));
  return isPaste ? [asPaste(keys.join(""))] : keys;
}

interface Content {
  /** The lines under the scrollback, or with `isCovered` those of the whole screen. */
  lines(width: number, height: number): string[];
  isCovered(): boolean;
  onKey(data: string): void;
}

/**
 * Settled lines are written once and belong to the terminal from then on; only the few under them are ever redrawn.
 * So a frame costs the same however long the session is, and the scrollback is never cleared.
 */
export class Screen {
  readonly terminal = new ProcessTerminal();
  private settled: string[] = [];
  private shown: string[] = [];
  private shownWidth = 0;
  private cursor = { row: 0, column: 0 };
  private keys: string[] = [];
  private isOpen = false;
  private isCovered = false;
  private paintedAt = 0;
  private timer: NodeJS.Timeout | undefined;

  constructor(private readonly content: Content) {
    // The library turns on extended keys from a timer, which can outlast a screen that closes at once.
    process.on("exit", () => this.terminal.write("\x1b[>4;0m"));
  }

  open(): void {
    this.isOpen = true;
    this.terminal.start(
      (data) => this.hear(data),
      () => this.paint(),
    );
    this.paint();
  }

  /** Leaves the cursor under the last settled line. Lines added meanwhile are written at the next `open`. */
  close(): void {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.terminal.write(`${this.cover(false)}${this.frame([])}\x1b[?25h`);
    this.terminal.stop();
  }

  add(lines: string[]): void {
    for (const line of lines) this.settled.push(line);
    this.requestRender();
  }

  requestRender(): void {
    this.timer ??= setTimeout(() => this.paint(), Math.max(0, this.paintedAt + FRAME_MS - performance.now()));
  }

  /** Keys are answered at once, and all that came together in one frame. */
  private hear(data: string): void {
    if (isKeyRelease(data) || this.keys.push(data) > 1) return;
    process.nextTick(() => {
      for (const key of withPasteJoined(this.keys.splice(0))) this.content.onKey(key);
      this.paint();
    });
  }

  private paint(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (!this.isOpen) return;
    const { columns, rows } = this.terminal;
    const isCovered = this.content.isCovered();
    const lines = this.content.lines(columns, rows);
    const frame = isCovered
      ? `\x1b[H${lines.map(cleared).join("\r\n")}\x1b[J`
      : this.frame(lines.slice(1 - Math.max(2, rows)));
    this.terminal.write(`\x1b[?2026h\x1b[?25l${this.cover(isCovered)}${frame}\x1b[?2026l`);
    this.paintedAt = performance.now();
  }

  private cover(isCovered: boolean): string {
    if (isCovered === this.isCovered) return "";
    this.isCovered = isCovered;
    return isCovered ? "\x1b[?1049h" : "\x1b[?1049l";
  }

  /** A terminal that gets narrower wraps the lines on it anew, which moves their top away from the cursor. */
  private rowsAboveCursor(width: number): number {
    const { row, column } = this.cursor;
    if (width >= this.shownWidth) return row;
    const rowsOf = (line: string) => Math.max(1, Math.ceil(visibleWidth(line) / width));
    return this.shown.slice(0, row).reduce((rows, line) => rows + rowsOf(line), Math.floor(column / width));
  }

  private frame(marked: string[]): string {
    const width = this.terminal.columns;
    const settled = this.settled.splice(0);
    const lines = marked.length ? marked.map((line) => line.replace(CURSOR_MARKER, "")) : [""];
    const isResized = width !== this.shownWidth && this.shown.length > 0;
    const kept = settled.length || isResized ? [] : this.shown;
    // The first line is cleared by itself, since tmux moves a screen that is cleared from its top into the history.
    const leftovers = isResized || this.shown.length > lines.length + settled.length ? "\r\n\x1b[J\x1b[A" : "";
    const start = `\r${up(this.rowsAboveCursor(width))}${settled.map((line) => `${cleared(line)}\r\n`).join("")}`;
    const live = lines.map((line, row) => (line === kept[row] ? "" : cleared(line))).join("\r\n");

    // An input method opens its window at the real cursor.
    const found = marked.findIndex((line) => line.includes(CURSOR_MARKER));
    const row = found < 0 ? lines.length - 1 : found;
    const column = found < 0 ? 0 : visibleWidth(marked[row]?.split(CURSOR_MARKER)[0] ?? "");
    this.shown = marked.length ? lines : [];
    this.shownWidth = width;
    this.cursor = { row, column };
    // Wrapping is off for live lines, so that a character wider than was thought cannot change their number.
    return `${start}\x1b[?7l${live}\x1b[?7h${leftovers}${up(lines.length - 1 - row)}\x1b[${column + 1}G`;
  }
}
