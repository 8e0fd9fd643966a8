/** `plain` is for screen readers: words in place of symbols, and no layout. */
export const look = { plain: false };

const sgr = (on: number, off: number) => (text: string) =>
  look.plain || (process.env.NO_COLOR && off === 39) ? text : `\x1b[${on}m${text}\x1b[${off}m`;

export type Style = (text: string) => string;

// The terminal's own sixteen colours, so that light and dark themes both work.
export const accent = sgr(36, 39);
export const red = sgr(31, 39);
export const green = sgr(32, 39);
export const yellow = sgr(33, 39);
export const blue = sgr(34, 39);
export const magenta = sgr(35, 39);
export const bold = sgr(1, 22);
export const dim = sgr(2, 22);
export const italic = sgr(3, 23);
export const underline = sgr(4, 24);
export const struck = sgr(9, 29);
export const unstyled: Style = (text) => text;

/** What starts an entry: a symbol, or its meaning in words. */
export const mark = (symbol: string, words: string) => (look.plain ? words && `${words}: ` : `${symbol} `);
