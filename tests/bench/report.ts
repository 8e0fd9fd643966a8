export function percentile(values: number[], share: number) {
  const sorted = values.toSorted((a, b) => a - b);
  return sorted[Math.min(sorted.length - 1, Math.floor(sorted.length * share))];
}

export const median = (values: number[]) => percentile(values, 0.5);

/** The median time of `work`, in milliseconds. */
export async function medianTime(times: number, work: () => Promise<unknown>) {
  const taken: number[] = [];
  while (taken.length < times) {
    const started = performance.now();
    await work();
    taken.push(performance.now() - started);
  }
  return median(taken);
}

const shown = (value: number) => value.toFixed(Math.abs(value) < 100 && !Number.isInteger(value) ? 1 : 0);

/** A suite's figures, as a Markdown table, and how they stand against their targets. */
export class Report {
  private readonly rows = new Map<string, Map<string, number>>();
  private readonly verdicts: string[] = [];

  constructor(private readonly title: string) {}

  put(row: string, column: string, value: number) {
    console.error(`${this.title}: ${row}: ${column} ${shown(value)}`);
    this.rows.set(row, (this.rows.get(row) ?? new Map()).set(column, value));
    return value;
  }

  get(row: string, column: string) {
    return this.rows.get(row)?.get(column) ?? Number.NaN;
  }

  /** A target whose figures were not measured in this run is left out. */
  atMost(target: string, value: number, bound: number) {
    if (Number.isNaN(value + bound)) return;
    this.verdicts.push(
      `- ${value <= bound ? "met" : "MISSED"}: ${target} (${shown(value)} against at most ${shown(bound)})`,
    );
  }

  atLeast(target: string, value: number, bound: number) {
    this.verdicts.push(
      `- ${value >= bound ? "met" : "MISSED"}: ${target} (${shown(value)} against at least ${shown(bound)})`,
    );
  }

  print() {
    const columns = [...new Set([...this.rows.values()].flatMap((row) => [...row.keys()]))];
    const lines = [...this.rows].map(([name, row]) => [
      name,
      ...columns.map((column) => (row.has(column) ? shown(row.get(column)!) : "")),
    ]);
    const table = [["", ...columns], ["---", ...columns.map(() => "--:")], ...lines].map(
      (cells) => `| ${cells.join(" | ")} |`,
    );
    console.log([`## ${this.title}`, "", ...table, "", ...this.verdicts, ""].join("\n"));
  }
}
