import { visibleWidth } from "@earendil-works/pi-tui";
import type { Entry } from "../../protocol/dialogue.ts";
import type { Surface } from "./surface.ts";
import { entryLines, failure, note, replyLines } from "./view/entry.ts";
import { settledLength } from "./view/markdown.ts";
import { dim, look, type Style } from "./view/style.ts";
import { indented, oneLine, paragraph, table } from "./view/text.ts";

/** How many entries can be unfolded again. */
const KEPT_ENTRIES = 1000;
/** An open block longer than this is not parsed at each frame. */
const MOST_LIVE_MARKDOWN = 6000;

/** Writes what has settled into the terminal's own scrollback, once. */
export class Transcript {
  private entries: Entry[] = [];
  /** The start of the arriving reply, as far as it has been written. */
  private written = "";
  private wasBriefCall = false;
  /** A run's end lists all files changed since the snapshot, which is news only if this run changed some. */
  private mayHaveChanged = true;

  constructor(
    private readonly surface: Pick<Surface, "print" | "width">,
    public withAuthors: boolean,
  ) {}

  add(given: Entry): void {
    const entry = given.type === "run_finished" && !this.mayHaveChanged ? { ...given, changed_files: [] } : given;
    if (entry.type === "run_finished") this.mayHaveChanged = false;
    if (entry.type === "checkpoint" && entry.artifact) this.mayHaveChanged = true;
    if (entry.type === "assistant_message" && this.written && entry.text.startsWith(this.written)) {
      this.print(replyLines(entry.text.slice(this.written.length), this.surface.width, false));
    } else {
      const lines = this.linesOf(entry, false);
      const isBriefCall = entry.type === "call" && lines.length === 1;
      if (entry.type === "call" && ((this.wasBriefCall && isBriefCall) || entry.byUser)) this.surface.print(lines);
      else if (lines.length) this.print(lines);
      else if (entry.type !== "assistant_message") return;
      if (lines.length) this.wasBriefCall = isBriefCall;
    }
    if (this.entries.push(entry) > KEPT_ENTRIES) this.entries.shift();
  }

  /** Writes the blocks of an arriving reply that are whole. An empty text ends the reply. */
  stream(text: string): void {
    if (!text) this.written = "";
    const rest = text.slice(this.written.length);
    const settled = rest.slice(0, settledLength(rest));
    if (!settled) return;
    this.print(replyLines(settled, this.surface.width, !this.written));
    this.written += settled;
  }

  unsettledLines(text: string, most: number): string[] {
    const { width } = this.surface;
    const rest = text.slice(this.written.length);
    if (rest.length <= MOST_LIVE_MARKDOWN) return replyLines(rest, width, !this.written).slice(-most);
    return indented(paragraph(rest.slice(-MOST_LIVE_MARKDOWN).split("\n").slice(-most).join("\n"), width - 2));
  }

  /** Whole, newest first, and laid out only as they are asked for. */
  *unfolded(): Generator<string[]> {
    for (const entry of this.entries.toReversed()) yield this.linesOf(entry, true);
  }

  print(lines: string[]): void {
    this.wasBriefCall = false;
    if (lines.length) this.surface.print(["", ...lines]);
  }

  note(text: string, style?: Style): void {
    this.print(note(text, this.surface.width, style));
  }

  /** Those with no value are left out. */
  facts(facts: [label: string, value: string | null | undefined][]): void {
    const rows = facts.flatMap(([label, value]): [string, string][] => (value ? [[label, value]] : []));
    this.print(indented(table(rows, this.surface.width - 2)));
  }

  /** Marks where another session begins. */
  rule(title: string): void {
    const { width } = this.surface;
    const start = look.plain ? oneLine(title, width) : `── ${oneLine(title, width - 8)} `;
    this.print([dim(look.plain ? start : start + "─".repeat(Math.max(0, width - visibleWidth(start))))]);
  }

  fail(text: string): void {
    this.print(failure(text, this.surface.width));
  }

  forget(): void {
    this.entries = [];
    this.mayHaveChanged = true;
    this.written = "";
  }

  private linesOf(entry: Entry, unfolded: boolean): string[] {
    return entryLines(entry, { width: this.surface.width, withAuthors: this.withAuthors, unfolded });
  }
}
