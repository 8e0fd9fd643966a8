import { isWithin } from "../../../../protocol/tree-paths.ts";
import { Confinement } from "../../files/confinement.ts";
import { requireExisting } from "../../files/inspect.ts";
import type { Placed } from "../changes.ts";
import { readSource } from "../source.ts";
import type { CodeIndex } from "./code-index.ts";
import type { Entry } from "./entry.ts";

/** The index as one call sees it: from its folder, and with each file's text read at most once. */
export class View {
  readonly #confinement: Confinement;
  readonly #lines = new Map<Entry, string[]>();

  constructor(
    readonly index: CodeIndex,
    private readonly root: string,
    scope: Placed,
  ) {
    this.#confinement = new Confinement(scope, scope.folders);
  }

  under(path: string | undefined): Entry[] {
    const entries = [...this.index.entries.values()];
    if (!path) return entries;
    const real = this.#confinement.toRead(path);
    requireExisting(path, real, this.#confinement);
    return entries.filter((entry) => isWithin(`${this.root}/${entry.path}`, real));
  }

  shown({ path }: Entry): string {
    return this.#confinement.shown(`${this.root}/${path}`);
  }

  lines(entry: Entry): string[] {
    const lines = this.#lines.get(entry) ?? readSource(`${this.root}/${entry.path}`)?.split("\n") ?? [];
    this.#lines.set(entry, lines);
    return lines;
  }
}
