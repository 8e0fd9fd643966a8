const escapes: Record<string, string> = { a: "\x07", b: "\b", f: "\f", n: "\n", r: "\r", t: "\t", v: "\v" };

/** A name as a diff writes it: perhaps in C quotes with octal bytes, perhaps followed by a tab and a date. */
export function readName(written: string): string {
  const name = written.split("\t", 1)[0]?.trimEnd() ?? "";
  if (!name.startsWith('"') || !name.endsWith('"')) return name;
  const bytes = Buffer.from(name.slice(1, -1))
    .toString("latin1")
    .replace(/\\(?:([0-7]{3})|(.))/g, (_, octal: string | undefined, letter: string) =>
      octal ? String.fromCharCode(Number.parseInt(octal, 8)) : (escapes[letter] ?? letter),
    );
  return Buffer.from(bytes, "latin1").toString();
}

/** The two names after `diff --git`. They may hold spaces, but differ only when later headers repeat them. */
export function splitNames(both: string): [string, string] {
  const middle = Math.floor(both.length / 2);
  return both[middle] === " " ? [readName(both.slice(0, middle)), readName(both.slice(middle + 1))] : ["", ""];
}
