import type { Applied, Reported } from "../tree/apply.ts";

/** The paths that did not simply arrive, and the branch that holds the model's commits. */
export type Delivered = Omit<Applied, "written"> & { branch?: string };

/** What became of each path, over several changesets. */
export class Outcomes {
  private readonly byPath = new Map<string, { kind: keyof Applied; reported: Reported }>();

  get files(): number {
    return this.byPath.size;
  }

  note(applied: Applied): void {
    for (const kind of ["written", "merged", "conflicts", "held", "refused"] as const) {
      for (const reported of applied[kind]) {
        // Conflict markers stay in a file through later clean merges.
        if (kind === "merged" && this.byPath.get(reported.path)?.kind === "conflicts") continue;
        this.byPath.set(reported.path, { kind, reported });
      }
    }
  }

  summary(): Delivered {
    const of = (wanted: keyof Applied) =>
      [...this.byPath.values()].flatMap(({ kind, reported }) => (kind === wanted ? reported : []));
    return { merged: of("merged"), conflicts: of("conflicts"), held: of("held"), refused: of("refused") };
  }
}
