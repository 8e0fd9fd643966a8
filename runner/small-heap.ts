import { setFlagsFromString } from "node:v8";

/**
 * For a process that mostly waits: V8 would let garbage pile up to save work that it has time for. Call it once the
 * process has loaded, since Node's own modules load more slowly after any change of flags.
 */
export function keepHeapSmall(): void {
  setFlagsFromString("--optimize-for-size --semi-space-growth-factor=1");
}
