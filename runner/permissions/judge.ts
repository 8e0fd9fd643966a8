import { PermissionMode, type PermissionPolicy } from "../../protocol/policy.ts";
import { type Action, actionsOf, type Call } from "./actions.ts";
import { dangersOf } from "./built-in.ts";
import { isSettings, normalisePath, patternOf } from "./paths.ts";
import { binds, describeRule, mayRestrict, namesDanger, permits, restricts } from "./rules.ts";
import { guessCommands, readShell } from "./shell/read.ts";
import { TooComplex } from "./shell/script.ts";

export type { Call };

export interface Judgement {
  verdict: "allow" | "ask" | "deny";
  /** A sentence for the user and the model. */
  reason: string;
  /** What a lasting approval covers: the exact command, or the normalised paths. */
  scope: string;
}

type Decision = Omit<Judgement, "scope">;

interface Case {
  call: Call;
  actions: Action[];
  doubt?: string;
  policy: PermissionPolicy;
  mode: PermissionMode;
}

const LABEL_CHARS = 200;

function quote({ label }: Action): string {
  const line = label.slice(0, LABEL_CHARS).replace(/[\p{Cc}\p{Cf}]/gu, " ");
  return `\`${line.toWellFormed()}${label.length > LABEL_CHARS ? "…" : ""}\``;
}

function byRules(verdict: "deny" | "ask", { call, actions, policy }: Case): Decision | undefined {
  for (const rule of policy[verdict]) {
    const action = actions.find((each) => restricts(rule, call.tool, each));
    if (action) return { verdict, reason: `${quote(action)} matches the ${verdict} rule ${describeRule(rule)}.` };
  }
  return undefined;
}

function byBuiltInList({ call, actions, policy }: Case): Decision | undefined {
  for (const action of actions) {
    for (const danger of action.command ? dangersOf(action.command) : []) {
      if (policy.allow.some((rule) => namesDanger(rule, danger) && permits(rule, call.tool, action))) continue;
      return { verdict: "deny", reason: `${quote(action)} is ${danger}, which needs an allow rule that names it.` };
    }
  }
  return undefined;
}

/** No rule widens this mode: an ask rule, which a repository may add, must not turn a refusal into a question. */
function byReadOnlyMode({ actions, doubt, mode }: Case): Decision | undefined {
  if (mode !== "read-only") return undefined;
  const action = actions.find(({ effect }) => effect !== "read");
  const problem = doubt ? `the command cannot be checked: ${doubt}` : action && `${quote(action)} may change something`;
  return problem ? { verdict: "deny", reason: `The mode is read-only, and ${problem}.` } : undefined;
}

function byUncertainty({ call, actions, doubt, policy, mode }: Case): Decision | undefined {
  const rules = [...policy.deny, ...policy.ask];
  if (doubt) {
    const guarded =
      mode !== "auto" ||
      rules.some((rule) => rule.command !== undefined && binds(rule, call.tool)) ||
      guessCommands(call.subject.command ?? "").some((command) => dangersOf(command).length > 0);
    return guarded ? { verdict: "ask", reason: `The command cannot be checked: ${doubt}.` } : undefined;
  }
  for (const rule of rules) {
    const action = actions.find((each) => mayRestrict(rule, call.tool, each));
    if (action) return { verdict: "ask", reason: `Once expanded, ${quote(action)} may match ${describeRule(rule)}.` };
  }
  return undefined;
}

function modeAllows(mode: PermissionMode, action: Action): boolean {
  if (mode === "auto" || action.effect === "read") return true;
  if (mode !== "accept-edits" || action.effect !== "edit") return false;
  return action.operands.every(({ paths, certain }) => certain && !paths.some(isSettings));
}

function byAllowance({ call, actions, policy, mode }: Case): Decision {
  const rules = new Set<string>();
  for (const action of actions.filter((each) => !modeAllows(mode, each))) {
    const rule = policy.allow.find((each) => permits(each, call.tool, action));
    if (!rule) {
      const what = action.effect === "edit" && !action.like ? `Changing ${quote(action)}` : quote(action);
      return { verdict: "ask", reason: `${what} needs approval in ${mode} mode.` };
    }
    rules.add(describeRule(rule));
  }
  return { verdict: "allow", reason: `Allowed by ${rules.size > 0 ? [...rules].join(" and ") : `${mode} mode`}.` };
}

function scopeOf({ subject, cwd }: Call): string {
  const paths = [...new Set(subject.paths?.map((path) => normalisePath(cwd, path)))].sort();
  return subject.command ?? paths.map((path) => (/[\s"]/.test(path) ? JSON.stringify(path) : path)).join(" ");
}

/** Decides whether a tool call may run. docs/permissions.md gives the order of the steps. */
export async function judgeCall(
  call: Call,
  { policy, mode: asked }: { policy: PermissionPolicy; mode: PermissionMode },
): Promise<Judgement> {
  const scope = scopeOf(call);
  const mode = PermissionMode.options.find((each) => each === asked || each === policy.widest_mode) ?? asked;
  try {
    const facts: Case = { call, policy, mode, ...(await actionsOf(call)) };
    const decision =
      byRules("deny", facts) ??
      byBuiltInList(facts) ??
      byReadOnlyMode(facts) ??
      byRules("ask", facts) ??
      byUncertainty(facts) ??
      byAllowance(facts);
    return { ...decision, scope };
  } catch (error) {
    if (!(error instanceof TooComplex)) throw error;
    return {
      verdict: "deny",
      reason: `The command ${error.message}. Split it, or write a script and run that.`,
      scope,
    };
  }
}

/** The path patterns that deny rules keep a tool from, for the toolbox to check against real paths. */
export const deniedPaths = (policy: PermissionPolicy, tool: string): string[] =>
  policy.deny.flatMap((rule) =>
    rule.path !== undefined && rule.command === undefined && binds(rule, tool) ? [patternOf(rule.path)] : [],
  );

/** Loads and exercises the parser, so that the first command does not wait for it. */
export async function prepareShellParser(): Promise<void> {
  await readShell('a "$(b)" | c > d && e');
}
