/** Splits a bill, in cents, into shares that differ by one cent at most. */
export function split(cents, people) {
  const share = Math.floor(cents / people);
  return Array.from({ length: people }, () => share);
}
