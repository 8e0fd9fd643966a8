import type { Job } from "../../protocol/jobs.ts";
import { digestOf } from "../../protocol/sha256.ts";
import type { SessionState } from "../jobs/session-state.ts";

/** Which cached results a session may start from, and under which key its own may be kept. */
export class SetupKeys {
  /** A result is a scope, a recipe and the hash of its input files. */
  private readonly recipe: string;
  private readonly scopes: string[];

  constructor(
    private readonly job: Pick<Job, "project" | "volume_key" | "policy">,
    private readonly state: Pick<SessionState, "source" | "project" | "workspace" | "clientSentFiles">,
    image: string,
  ) {
    const { check: _check, setup_seconds: _seconds, ...settings } = state.project;
    this.recipe = digestOf([
      image,
      job.policy.egress.registries,
      Object.entries(settings).sort(([a], [b]) => (a < b ? -1 : 1)),
    ]);
    this.scopes = [job.volume_key, ...(this.projectScope ? [this.projectScope] : [])];
  }

  /** What a volume remembers of a set-up that succeeded on it. */
  mark = (inputs: string) => `${this.recipe}/${inputs}`;

  /** With no inputs, whether it is a result of the same recipe. */
  mayUse = (key: string, inputs = "") => this.scopes.some((scope) => key.startsWith(`${scope}/${this.mark(inputs)}`));

  /**
   * Undefined once an agent has written to the session's files. Only a default branch, as a runner fetched it, is
   * trusted by the whole project. Any other tree may hold anybody's code, so its result is for one owner on one source.
   */
  keyFor(inputs: string): string | undefined {
    const { source, workspace, clientSentFiles } = this.state;
    if (workspace.versions.some(({ checkpoint }) => checkpoint)) return undefined;
    const trusted = source.kind === "git" && source.ref === undefined && !clientSentFiles;
    return `${(trusted && this.projectScope) || this.job.volume_key}/${this.mark(inputs)}`;
  }

  /** A fork's code gets none, as the project's set-up may hold what a secret fetched. */
  private get projectScope(): string | undefined {
    const { source } = this.state;
    return source.kind === "git" && !source.foreign ? digestOf([this.job.project, source.url]) : undefined;
  }
}
