export interface Choice {
  value: string;
  label: string;
  description?: string;
}

/** The terminal as the rest of the interface sees it: the full screen, or plain lines. */
export interface Surface {
  readonly width: number;
  open(): void;
  /** Adds lines to the scrollback. */
  print(lines: string[]): void;
  /** The app's state has changed. */
  refresh(): void;
  /** Each gives undefined if the user backs out. */
  choose(title: string, choices: Choice[]): Promise<string | undefined>;
  ask(title: string, options?: { secret?: boolean }): Promise<string | undefined>;
  /** Hands back a message that could not be sent. */
  giveBack(text: string): void;
  /** Leaves the terminal as it was found. It may be called again. */
  close(): void;
}
