import { DrydockError } from "../../protocol/errors.ts";
import { GiB, MiB, sizeLimits } from "../../protocol/limits.ts";

/** Adds up a tree's files as they are found, and refuses it as soon as it passes a limit. */
export class TreeSize {
  private readonly paths: string[] = [];
  private readonly sizes: number[] = [];
  private bytes = 0;

  constructor(private readonly nextStep: string) {}

  /** `path` has one character for each byte. */
  add(path: string, size = 0) {
    this.paths.push(path);
    this.sizes.push(size);
    this.bytes += size;
    if (this.paths.length <= sizeLimits.treeFiles) return;
    const largest = this.largest(() => 1).map(([name, files]) => `${name} (${files} files)`);
    throw this.refusal(`${sizeLimits.treeFiles} files`, largest);
  }

  /** Call it once all are added, so that the message names the truly largest. Gives their size. */
  checkBytes(): number {
    if (this.bytes <= sizeLimits.treeBytes) return this.bytes;
    const largest = this.largest((size) => size).map(([name, bytes]) => `${name} (${Math.round(bytes / MiB)} MiB)`);
    throw this.refusal(`${sizeLimits.treeBytes / GiB} GiB`, largest);
  }

  private largest(weigh: (size: number) => number) {
    const totals = new Map<string, number>();
    for (const [index, path] of this.paths.entries()) {
      const top = path.slice(0, path.indexOf("/") + 1) || path;
      totals.set(top, (totals.get(top) ?? 0) + weigh(this.sizes[index] ?? 0));
    }
    const top = [...totals].sort((a, b) => b[1] - a[1]).slice(0, 3);
    return top.map(([name, total]) => [JSON.stringify(Buffer.from(name, "latin1").toString()), total] as const);
  }

  private refusal(limit: string, largest: string[]) {
    const message = `The workspace holds more than ${limit}. The largest parts: ${largest.join(", ")}. ${this.nextStep}`;
    return new DrydockError("too_large", message);
  }
}
