import { DrydockError } from "../../../../protocol/errors.ts";
import type { Hunk } from "../../../toolbox/files/text/hunks.ts";

/** The lines of a patch, read once from the top. */
export class PatchReader {
  private at = 0;

  constructor(private readonly lines: string[]) {}

  get done(): boolean {
    return this.at >= this.lines.length;
  }

  peek(ahead = 0): string {
    return this.lines[this.at + ahead] ?? "";
  }

  next(): string {
    return this.lines[this.at++] ?? "";
  }

  /** Takes the line if it starts with `prefix`, and gives the rest of it. */
  take(prefix: string): string | undefined {
    return this.peek().startsWith(prefix) ? this.next().slice(prefix.length) : undefined;
  }

  /** Reads the body of a hunk, up to a line that is not part of one or at which `ends` is true. */
  readSteps(hunk: Hunk, ends: () => boolean = () => false): void {
    // Models drop the space from an empty line of context, and also put empty lines between hunks.
    let emptyLines = 0;
    while (!this.done && /^(?:[ +\\-]|$)/.test(this.peek()) && !ends()) {
      if (this.peek() === "") {
        emptyLines++;
      } else if (this.peek().startsWith("\\")) {
        if (!/^\\ ?No newline/i.test(this.peek())) throw this.strayLine();
        hunk.atEnd = true;
        hunk.finalNewline = hunk.steps.at(-1)?.[0] === "-" && hunk.finalNewline !== false;
      } else {
        for (; emptyLines > 0; emptyLines--) hunk.steps.push(" \n");
        hunk.steps.push(`${this.peek()}\n`);
      }
      this.at++;
    }
  }

  strayLine(): DrydockError {
    return this.problem('Each line of a hunk starts with " ", "-" or "+", after a line that starts with "@@".');
  }

  problem(advice: string): DrydockError {
    const place = this.done ? "at its end" : `at line ${this.at + 1}, ${JSON.stringify(this.peek().slice(0, 100))}`;
    return new DrydockError("invalid", `No file was changed. The patch cannot be used ${place}. ${advice}`);
  }
}
