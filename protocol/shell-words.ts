/** Any text as one word of a POSIX shell. */
export const singleQuoted = (text: string) => `'${text.replaceAll("'", "'\\''")}'`;

/** For a command that people read too: a plain word stays bare. */
export const quoteWord = (word: string) => (/^[\w./=:-]+$/.test(word) ? word : singleQuoted(word));
