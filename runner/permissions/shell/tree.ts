import type { Node } from "web-tree-sitter";
import { isHarmlessAssignment, literal, type Script, type SimpleCommand, TooComplex, type Word } from "./script.ts";
import { MISREAD, readWord, type Surroundings, type Syntax } from "./words.ts";

const MAX_DEPTH = 400;

const expansionTypes = ["command_substitution", "process_substitution", "arithmetic_expansion", "expansion"];
const commandTypes = /^(command|(declaration|unset|test)_command|variable_assignments?)$/;
const wordTypes = /^(word|number|concatenation|regex|\w*string|\w*expansion|\w+_substitution|\w+_pattern)$/;
/** Other forms assign, or run the text of a variable, as `${x@P}`, `${!x}` and `${a[x]}` do. */
const plainExpansion = /^\$\{#?(\w+|[@*#?])(\[[@*\d]\])?(\}|:?[-+?]|[#%/^,]|:[\d :-]+\})/;

interface Findings {
  script: Script;
  addCommand(command: SimpleCommand): void;
  readScript(source: string): void;
}

/** Lists the commands and redirects of one tree. */
export class TreeReader implements Surroundings {
  #expansions: Map<number, Node> | undefined;
  #depth = 0;
  /** Redirects that the grammar hangs on a whole list or pipeline, by the id of the command they belong to. */
  readonly #trailing = new Map<number, Node[]>();

  constructor(
    readonly source: string,
    readonly root: Node,
    readonly findings: Findings,
  ) {}

  read(): void {
    if (this.root.hasError) this.doubt("it is not valid shell syntax");
    if (/[\0\r\v\f]/.test(this.source)) this.doubt("it holds control characters");
    this.#visit(this.root);
  }

  doubt(reason: string): void {
    this.findings.script.doubt ??= reason;
  }

  readScript(source: string): void {
    this.findings.readScript(source);
  }

  expansionAt(index: number): number | undefined {
    this.#expansions ??= new Map(
      this.root.descendantsOfType(expansionTypes).map((node) => {
        let start = node.startIndex;
        while (/\s/.test(this.source.charAt(start))) start++;
        return [start, node];
      }),
    );
    const node = this.#expansions.get(index);
    if (!node) return undefined;
    this.#nested(() => {
      if (node.type.endsWith("_substitution") && !this.source.startsWith("$((", index)) return this.#visitAll(node);
      const text = this.source.slice(index, node.endIndex);
      if (!plainExpansion.test(text) && !/^\$\(\([\d\s+*/%()-]*$/.test(text)) this.#addConstruct(text);
      if (/[<>]\(/.test(text)) this.doubt(MISREAD);
      readWord(this, index + 2, node.endIndex, "document");
    });
    return node.endIndex;
  }

  #nested(read: () => void): void {
    if (++this.#depth > MAX_DEPTH) throw new TooComplex(`is nested or chained more than ${MAX_DEPTH} deep`);
    read();
    this.#depth--;
  }

  /** Syntax that is no command and yet not harmless. Listed as one, it is not read-only and no rule names it. */
  #addConstruct(text: string): void {
    this.findings.script.commands.push({ assignments: [text], words: [] });
  }

  #word(node: Node, syntax: Syntax): Word {
    return readWord(this, node.startIndex, node.endIndex, syntax);
  }

  #visitAll(node: Node): void {
    for (const child of node.namedChildren) this.#visit(child);
  }

  #visit(node: Node): void {
    const { type } = node;
    this.#nested(() => {
      if (commandTypes.test(type)) this.#command(node);
      else if (wordTypes.test(type)) this.#word(node, "pattern");
      else if (type === "redirected_statement") this.#redirected(node);
      else if (type.endsWith("_redirect")) this.#strayRedirect(node);
      else if (type === "comment") {
        const before = this.source.slice(Math.max(0, node.startIndex - 2), node.startIndex);
        if (!/^$|(^|[^\\])[ \t\n;&|(]$/.test(before)) this.doubt(MISREAD);
      } else {
        const variable = type === "for_statement" ? node.childForFieldName("variable")?.text : undefined;
        if (variable && !isHarmlessAssignment(variable)) this.#addConstruct(`for ${variable}`);
        if (type === "function_definition") this.#addConstruct(`${node.childForFieldName("name")?.text}()`);
        if (type === "c_style_for_statement" || this.#isArithmetic(node)) this.#addConstruct("((…))");
        this.#visitAll(node);
      }
    });
  }

  #isArithmetic(node: Node): boolean {
    return node.type === "compound_statement" && this.source.startsWith("((", node.startIndex);
  }

  #redirected(node: Node): void {
    const body = node.childForFieldName("body");
    const redirects = node.namedChildren.filter((child) => child.id !== body?.id);
    let last = body;
    while (last && /^(list|pipeline|negated_command)$/.test(last.type)) last = last.lastNamedChild;
    const owner = last && commandTypes.test(last.type) ? last : undefined;
    if (owner) this.#trailing.set(owner.id, redirects);
    if (body) this.#visit(body);
    if (!owner) for (const redirect of redirects) this.#visit(redirect);
  }

  #strayRedirect(node: Node): void {
    const command: SimpleCommand = { assignments: [], words: [] };
    this.#redirect(node, command);
    if (command.words.length > 0) this.doubt(MISREAD);
  }

  #command(node: Node): void {
    const command: SimpleCommand = { assignments: [], words: [] };
    const assigns = node.type === "command" || node.type.startsWith("variable_");
    const parts = [...flatten(node), ...(this.#trailing.get(node.id) ?? [])];
    const syntax = this.source.startsWith("[[", node.startIndex) ? "pattern" : "word";
    let previousEnd = node.startIndex;
    for (const { first, end } of this.#spans(parts, syntax)) {
      if (this.#isLostDash(previousEnd, first)) command.words.push(literal("-"));
      previousEnd = end;
      if (first.type.endsWith("_redirect")) {
        this.#redirect(first, command);
        continue;
      }
      const isAssignment = first.type === "variable_assignment";
      const isArray = isAssignment && first.lastChild?.type === "array";
      if (isArray) this.#addConstruct("an array");
      const word = readWord(this, first.startIndex, end, isArray ? "pattern" : syntax);
      if (!isAssignment || !assigns) command.words.push(word);
      else if (!isHarmlessAssignment(word.text)) command.assignments.push(word.text);
    }
    this.findings.addCommand(command);
  }

  /** The grammar leaves the dash of `python3 - <<EOF` out of the tree. */
  #isLostDash(from: number, next: Node): boolean {
    return next.type === "heredoc_redirect" && /^ +- +$/.test(this.source.slice(from, next.startIndex));
  }

  /** Joins the nodes that the shell sees as one word, and checks that only blanks lie between the others. */
  #spans(nodes: Node[], syntax: Syntax): { first: Node; end: number }[] {
    const spans: { first: Node; end: number }[] = [];
    for (const node of nodes) {
      const last = spans.at(-1);
      const gap = last ? this.source.slice(last.end, node.startIndex).replaceAll("\\\n", "") : " ";
      if (syntax === "word" && /[^ \t]/.test(gap) && !this.#isLostDash(last?.end ?? 0, node)) this.doubt(MISREAD);
      const isRedirect = node.type.endsWith("_redirect");
      const followsRedirect = last?.first.type.endsWith("_redirect");
      if (!gap && followsRedirect && !isRedirect) this.doubt(MISREAD);
      if (last && !gap && !isRedirect && !followsRedirect) last.end = node.endIndex;
      else spans.push({ first: node, end: node.endIndex });
    }
    return spans;
  }

  #words(nodes: Node[]): Word[] {
    return this.#spans(nodes, "word").map(({ first, end }) => readWord(this, first.startIndex, end, "word"));
  }

  #redirect(node: Node, command: SimpleCommand): void {
    if (node.type === "heredoc_redirect") this.#document(node, command);
    else this.#fileRedirect(node, command);
  }

  /** The grammar takes the arguments that follow a redirect for more targets, so they go back to the command. */
  #fileRedirect(node: Node, command: SimpleCommand): void {
    const children = node.children.filter((child) => child.type !== "file_descriptor");
    const operator = children[0]?.type ?? "";
    const words = this.#words(children.slice(1));
    if (/\n/.test(this.source.slice(children[0]?.endIndex, children[1]?.startIndex ?? 0))) this.doubt(MISREAD);
    const target = operator.endsWith("-") ? undefined : words.shift();
    for (const word of words) command.words.push(word);
    if (!target || (operator.endsWith("&") && /^(\d+|-)$/.test(target.text))) return;
    if (operator === "<<<") command.input = target.text;
    else this.findings.script.redirects.push({ path: target, writes: operator.includes(">") });
  }

  #document(node: Node, command: SimpleCommand): void {
    const children = node.children;
    const opener = children.find((child) => child.type === "heredoc_start")?.text ?? "";
    const header = children.filter((child) => !/^heredoc_(body|end)$/.test(child.type));
    const extra = node.childrenForFieldName("argument");
    for (const word of this.#words(extra)) command.words.push(word);
    const argumentIds = new Set(extra.map((child) => child.id));
    for (const child of header) {
      if (child.type.endsWith("_redirect")) this.#redirect(child, command);
      else if (child.isNamed && !argumentIds.has(child.id)) this.#visit(child);
    }

    // The document ends at the first line that is exactly its delimiter, which the grammar is lax about.
    const start = this.source.indexOf("\n", header.at(-1)?.endIndex) + 1;
    const delimiter = /^(?:\\?([\w.-]+)|'([\w .-]+)'|"([\w .-]+)")$/.exec(opener)?.slice(1).join("");
    const tabs = header.some((child) => child.type === "<<-") ? /^\t+/ : /^/;
    const lines = this.source.slice(start, node.endIndex).split("\n");
    const closes = lines.findIndex((line) => line.replace(tabs, "") === delimiter) === lines.length - 1;
    if (!closes || /[^\n]/.test(this.source.charAt(node.endIndex))) this.doubt(MISREAD);

    const end = Math.max(start, node.endIndex - (lines.at(-1)?.length ?? 0));
    const expands = opener === delimiter;
    if (expands && lines.some((line) => line.endsWith("\\"))) this.doubt(MISREAD);
    command.input = expands ? readWord(this, start, end, "document").text : this.source.slice(start, end);
  }
}

/** The words and redirects of a command. In `[ … ]` the grammar groups them into expressions. */
function flatten(command: Node): Node[] {
  if (command.type === "variable_assignment") return [command];
  const parts: Node[] = [];
  const pending = command.children.toReversed();
  for (let node = pending.pop(); node; node = pending.pop()) {
    if (/^(unary|binary|ternary|postfix|parenthesized)_expression$/.test(node.type)) {
      for (const child of node.children.toReversed()) pending.push(child);
    } else parts.push(node);
  }
  return parts;
}
