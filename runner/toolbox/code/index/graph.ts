import { codeLimits } from "../limits.ts";
import { shortLine } from "../source.ts";
import type { CodeIndex } from "./code-index.ts";
import { type Entry, fullName, referencesIn } from "./entry.ts";
import { isAside } from "./rank.ts";
import type { Definition, ReferenceKind } from "./syntax.ts";
import type { View } from "./view.ts";

type Relation = "callers" | "callees" | "implementers";

interface GraphQuestion {
  /** `name`, or `Type.name`. */
  symbol: string;
  relation?: Relation | undefined;
  path?: string | undefined;
}

interface Defined {
  entry: Entry;
  definition: Definition;
}

/** A line of a file, and the definition that it belongs to. */
interface Place {
  entry: Entry;
  line: number;
  definition: Definition | undefined;
}

/** Each part of an answer that has them all. */
const LINES_IN_OVERVIEW = 10;

const placeOf = ({ entry, definition }: Defined): Place => ({ entry, definition, line: definition.line });

const definitionsOf = (index: CodeIndex, name: string, owner?: string): Defined[] =>
  [...index.definers(name)].flatMap((entry) =>
    entry.definitions
      .filter((each) => each.name === name && each.kind !== "impl" && (!owner || each.owner === owner))
      .map((definition) => ({ entry, definition })),
  );

const referencesTo = (index: CodeIndex, name: string, kind: ReferenceKind): Place[] =>
  [...index.users(name)].flatMap((entry) =>
    referencesIn(entry)
      .filter((each) => each.name === name && each.kind === kind)
      .map(({ line, within }) => ({ entry, line, definition: entry.definitions[within] })),
  );

/** A name that the caller's own file defines is taken to mean that definition. */
function callees(index: CodeIndex, callers: Defined[]): Place[] {
  const found = new Map<Definition, Place>();
  for (const { entry, definition } of callers) {
    const calls = referencesIn(entry).filter(
      ({ kind, line }) => kind === "call" && line >= definition.first && line <= definition.last,
    );
    for (const name of new Set(calls.map((call) => call.name))) {
      const all = definitionsOf(index, name);
      const own = all.filter((each) => each.entry === entry);
      const reachable = all.filter(({ definition: { parent, owner } }) => parent < 0 || owner);
      for (const each of own.length > 0 ? own : reachable) found.set(each.definition, placeOf(each));
    }
  }
  return [...found.values()];
}

/** Go names no interface: a type implements one by having all its methods. */
function goImplementers(index: CodeIndex, { entry, definition }: Defined): Place[] {
  if (definition.kind !== "interface" || !entry.path.endsWith(".go")) return [];
  const [first = [], ...others] = entry.definitions
    .filter(({ owner }) => owner === definition.name)
    .map(({ name }) => definitionsOf(index, name).filter((each) => each.definition.parent < 0))
    .map((methods) => methods.map((method) => method.definition.owner));
  return [...new Set(first)]
    .filter((type) => others.every((owners) => owners.includes(type)))
    .flatMap((type) => definitionsOf(index, type).filter((each) => each.entry.path.endsWith(".go")))
    .map(placeOf);
}

/** Those of its subtypes too. */
function subtypes(index: CodeIndex, type: string): Place[] {
  const places = definitionsOf(index, type).flatMap((each) => goImplementers(index, each));
  const names = new Set([type]);
  for (const name of names) {
    for (const place of referencesTo(index, name, "extends")) {
      places.push(place);
      if (place.definition && place.definition.kind !== "function") names.add(place.definition.name);
    }
  }
  return places;
}

function implementers(index: CodeIndex, name: string, defined: Defined[]): Place[] {
  const owners = new Set(defined.map(({ definition }) => definition.owner).filter(Boolean));
  const heirs = new Set([...owners].flatMap((owner) => subtypes(index, owner)).map((each) => each.definition?.name));
  const overrides = definitionsOf(index, name).filter(({ definition }) => heirs.has(definition.owner));
  return [...subtypes(index, name), ...overrides.map(placeOf)];
}

function section(view: View, title: string, places: Place[], most: number): string[] {
  const order = ({ entry }: Place) => `${Number(isAside(entry.path))}${entry.path}`;
  const unique = [...new Map(places.map((place) => [`${place.line} ${place.entry.path}`, place])).values()];
  unique.sort((a, b) => (order(a) === order(b) ? a.line - b.line : order(a) < order(b) ? -1 : 1));
  const lines = unique.slice(0, most).map(({ entry, line, definition }) => {
    const label = definition ? ` ${fullName(definition)}` : "";
    return `  ${view.shown(entry)}:${line + 1}${label}: ${shortLine(view.lines(entry)[line])}`;
  });
  const advice = most < codeLimits.graphLines ? `Ask for ${title.toLowerCase()} alone` : "Narrow it with path";
  const rest = unique.length > most ? [`  [${unique.length - most} more. ${advice}.]`] : [];
  return unique.length > 0 ? [`${title}:`, ...lines, ...rest] : [];
}

export function graph(view: View, { symbol, relation, path }: GraphQuestion): string[] {
  const { index } = view;
  const [name = "", owner] = symbol.trim().replace(/\(\)$/, "").split(/\.|::/).reverse();
  const members = definitionsOf(index, name, owner);
  // What stands before the name may be a module and no type.
  const defined = members.length > 0 ? members : definitionsOf(index, name).filter((each) => !each.definition.owner);
  if (defined.length === 0 && index.users(name).size === 0)
    return [`Nothing defines or uses ${name}. Names are matched exactly: search for it first.`];

  const inScope = new Set(view.under(path));
  const show = (title: string, places: Place[], most: number) =>
    section(
      view,
      title,
      places.filter(({ entry }) => inScope.has(entry)),
      most,
    );
  const most = relation ? codeLimits.graphLines : LINES_IN_OVERVIEW;
  const finders: Record<Relation, () => string[]> = {
    callers: () => show("Callers", referencesTo(index, name, "call"), most),
    callees: () => show("Callees", callees(index, defined.slice(0, codeLimits.graphLines)), most),
    implementers: () => show("Implementers", implementers(index, name, defined), most),
  };
  const related = relation ? finders[relation]() : Object.values(finders).flatMap((find) => find());
  const namesakes = definitionsOf(index, name).length;
  return [
    ...show("Definitions", defined.map(placeOf), codeLimits.graphLines),
    ...(related.length > 0 ? related : [`No ${relation ?? "callers, callees or implementers"} were found.`]),
    ...(namesakes > 1 ? [`[Calls are matched by name, and ${namesakes} definitions have this one.]`] : []),
  ];
}
