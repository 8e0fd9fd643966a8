import { unescape as percentDecode } from "node:querystring";

const segmentsOf = (path: string) => path.split("/").filter(Boolean);

/** A path's decoded segments, or nothing if servers disagree on what it means. */
export function parsePath(path: string): string[] | undefined {
  // npm asks for a scoped package as /@scope%2fname.
  const unscoped = path.replace(/(\/@[\w.-]+)%2f/gi, "$1/");
  if (/%2f|#/i.test(unscoped)) return undefined;
  const decoded = percentDecode(unscoped);
  if (/[\\;\p{Cc}\ufffd]|%[0-9a-f]{2}|%u[0-9a-f]{4}/iu.test(decoded)) return undefined;
  const segments = segmentsOf(decoded);
  return segments.some((segment) => /^[. ]+$/.test(segment)) ? undefined : segments;
}

/** Wildcard matching that returns only to the last star, so no pattern can make it take exponential time. */
export function matchesWithStars(
  pattern: ArrayLike<string>,
  items: ArrayLike<string>,
  star: string,
  same: (expected: string, item: string) => boolean,
): boolean {
  let at = 0;
  let lastStar = -1;
  let resume = 0;
  for (let index = 0; index < items.length; ) {
    const expected = pattern[at];
    if (expected === star) {
      lastStar = at++;
      resume = index;
    } else if (expected !== undefined && same(expected, items[index] ?? "")) {
      at++;
      index++;
    } else if (lastStar < 0) {
      return false;
    } else {
      at = lastStar + 1;
      index = ++resume;
    }
  }
  while (pattern[at] === star) at++;
  return at === pattern.length;
}

const matchesSegment = (pattern: string, segment: string) =>
  matchesWithStars(pattern, segment, "*", (expected, character) => expected === character);

/** `*` stays inside a segment and `**` spans any number. A `*` at the very end also takes everything below. */
export function matchesPath(pattern: string, segments: string[]): boolean {
  const expected = segmentsOf(percentDecode(pattern).replace(/(^|\/)\*$/, "/**"));
  if (pattern.endsWith("*")) expected.push("**");
  return matchesWithStars(expected, segments, "**", matchesSegment);
}
