import type { PermissionMode, PermissionPolicy } from "../../protocol/policy.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import { quoteWord } from "../../protocol/shell-words.ts";
import type { Approver } from "../jobs/approver.ts";
import type { SessionState } from "../jobs/session-state.ts";
import { sandboxPaths } from "../toolbox/operation.ts";
import { judgeCall } from "./judge.ts";

/** Why the project's `setup` or `check`, or the programs of its `build` or `image`, may not run; undefined when they may. */
export type ProjectGate = (key: "setup" | "build" | "check" | "image", command: string) => Promise<string | undefined>;

interface ProjectGateParts {
  policy: PermissionPolicy;
  state: SessionState;
  /** Whether the user is the operator. */
  local: boolean;
  /** Whether the session's project on a server trusts its config. */
  trusted: boolean;
  mode(): PermissionMode;
  approve: Approver;
  signal: AbortSignal;
}

/** Whoever chooses an image chooses what `ls` and the shell itself are. Rules and approvals know that by this name. */
export const imageCommand = (name: string) => `image ${quoteWord(name)}`;

const CALL_PREFIX = "project-command:";

/** Such a question belongs to no call of the model. */
export const isProjectCommand = (callId: string) => callId.startsWith(CALL_PREFIX);

/** An untrusted repository's commands get what the model's would. On a server, a trusted one's get what typed ones do. */
export function createProjectGate({
  policy,
  state,
  local,
  trusted,
  mode,
  approve,
  signal,
}: ProjectGateParts): ProjectGate {
  return async (key, command) => {
    const isVouched =
      key === "check" ? command === state.repair?.settings.check : key !== "image" && state.trust.covers(key);
    const isOwn = trusted || isVouched;
    if (isOwn && local) return undefined;
    const call = { tool: "bash", effect: "execute", subject: { command }, cwd: sandboxPaths.workspace } as const;
    const { verdict, reason, scope } = await judgeCall(call, { policy, mode: isOwn ? "auto" : mode() });
    if (verdict === "allow") return undefined;

    const distrust = `Its config is not trusted. To trust it, read it and run \`agent trust grant\` in ${state.source.kind === "git" ? "a checkout, and work from there" : "the project"}.`;
    const refusal = (...why: string[]) => [...why, ...(isOwn ? [] : [distrust])].join(" ");
    if (verdict === "deny" || state.run.cancel) return refusal(reason);
    // The same after a takeover or a sleep, so that the question and its answer stand for the run.
    const call_id = `${CALL_PREFIX}${state.runsEnded}:${sha256Of(command)}`;
    const subject = { kind: "tool", call_id, tool: "bash", scope } as const;
    const answer = await approve(subject, `This is the project's \`${key}\`. ${reason}`, signal);
    if (answer === "nobody") return refusal(reason, "Nobody can be asked without --ask.");
    return answer === "deny" ? "The user did not approve it." : undefined;
  };
}
