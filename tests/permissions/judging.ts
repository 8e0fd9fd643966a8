import { type PermissionMode, PermissionPolicy } from "../../protocol/policy.ts";
import { type Call, judgeCall } from "../../runner/permissions/judge.ts";

export const cwd = "/sandbox/workspace";

export const judge = (call: Omit<Call, "cwd"> & { cwd?: string }, mode: PermissionMode, policy: object = {}) =>
  judgeCall({ cwd, ...call }, { mode, policy: PermissionPolicy.parse(policy) });

export const verdictOf = async (command: string, mode: PermissionMode, policy: object = {}, tool = "bash") =>
  (await judge({ tool, effect: "execute", subject: { command } }, mode, policy)).verdict;

/** One case a line. ⏎ stands for a line break, ´ for a backquote and § for a dollar sign before a brace. */
export const lines = (text: TemplateStringsArray) =>
  text.raw[0]!.trim()
    .split("\n")
    .map((line) => line.trim().replaceAll("⏎", "\n").replaceAll("´", "`").replaceAll("§", "$"));
