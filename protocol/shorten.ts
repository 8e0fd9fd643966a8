/** The first `most` characters, and an ellipsis if there were more. */
export const cutAfter = (text: string, most: number) =>
  text.length > most ? `${text.slice(0, most).toWellFormed()}…` : text;

/** At most `width` characters, the ellipsis included. */
export const fittedTo = (text: string, width: number) => (text.length > width ? cutAfter(text, width - 1) : text);

export const oneLine = (text: string) => text.replace(/\s+/g, " ").trim();
