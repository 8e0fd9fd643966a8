import { isIP } from "node:net";
import type { EgressPolicy } from "../../protocol/policy.ts";
import type { Approver } from "../jobs/approver.ts";
import { unlessAborted } from "../unless-aborted.ts";
import type { Client } from "./client.ts";
import { addressRefusal, type Decision, decide, type Resolver, unresolvedRefusal } from "./decide.ts";
import { formatTarget, type Target } from "./hosts.ts";
import { Refusal } from "./journal.ts";
import { egressLimits } from "./limits.ts";
import type { HttpRequest } from "./rules.ts";
import type { Upstream } from "./upstream.ts";

/** A target that passed, and the way to it: through the company's proxy, or else to one of these addresses. */
export interface Route extends Target {
  addresses: string[];
  upstream: Upstream | undefined;
}

interface Question {
  answer: ReturnType<Approver>;
  withdraw: AbortController;
  waiting: number;
}

/** Applies the policy to live connections: it decides, asks, and only then looks a name up. */
export class Gate {
  private readonly questions = new Map<string, Question>();

  constructor(
    private readonly policy: EgressPolicy,
    private readonly approve: Approver,
    private readonly resolve: Resolver,
    private readonly upstream: Upstream | undefined,
  ) {}

  async admit(client: Client, target: Target, request?: HttpRequest): Promise<Decision> {
    const decision = decide(this.policy, target, request);
    if (decision.verdict === "deny") throw new Refusal(decision.reason);
    if (decision.verdict === "allow") return decision;
    const key = formatTarget(target);
    if (client.approval?.key !== key) {
      const answer = await this.ask(client, target, decision.reason);
      if (answer === "nobody") throw new Refusal(`${decision.reason}, and there is nobody to ask`);
      if (answer === "deny") throw new Refusal(`${decision.reason}, and the request for approval was denied`);
      client.approval = { key, reason: `approved (${answer})` };
    }
    return { ...decision, verdict: "allow", reason: client.approval.reason };
  }

  /** Connections that wait for the same target share a question, which is withdrawn when the last one leaves. */
  private async ask(client: Client, target: Target, reason: string): ReturnType<Approver> {
    client.ended.throwIfAborted();
    const key = formatTarget(target);
    const question = this.questions.get(key) ?? this.raise(target, reason);
    this.questions.set(key, question);
    question.waiting++;
    client.asking = true;
    try {
      return await unlessAborted(question.answer, client.ended);
    } catch (error) {
      if (!client.ended.aborted) throw error;
      if (question.waiting === 1) question.withdraw.abort();
      throw new Refusal(`${reason}, and the connection ended before anyone answered`);
    } finally {
      client.asking = false;
      if (--question.waiting === 0) this.questions.delete(key);
    }
  }

  private raise({ host, port }: Target, reason: string): Question {
    if (this.questions.size >= egressLimits.openQuestions) {
      throw new Refusal(`${reason}, and ${egressLimits.openQuestions} other hosts already wait for approval`);
    }
    const withdraw = new AbortController();
    return { answer: this.approve({ kind: "host", host, port }, reason, withdraw.signal), withdraw, waiting: 0 };
  }

  /** For an admitted target. A connection looks its host up once, however many requests it carries. */
  async route(client: Client, target: Target, request?: HttpRequest): Promise<Route> {
    const { host } = target;
    const upstream = this.upstream?.carries(target) ? this.upstream : undefined;
    if (client.lookup?.host !== host) {
      const lookup = isIP(host) ? Promise.resolve([host]) : this.resolve(host);
      // Behind a company's proxy, often only that proxy can look outside names up.
      client.lookup = { host, addresses: await unlessAborted(upstream ? lookup.catch(() => []) : lookup, client.gone) };
    }
    const found = client.lookup.addresses;
    const refusals = found.map((address) => addressRefusal(this.policy, target, address, request));
    const addresses = found.filter((_, index) => !refusals[index]);
    const refusal = found.length > 0 ? refusals.find(Boolean) : unresolvedRefusal(this.policy, target);
    // The company's proxy picks an address itself, so all must pass.
    if (refusal && (upstream || addresses.length === 0)) throw new Refusal(refusal);
    if (!upstream && addresses.length === 0) throw new Error("the name has no address");
    return { ...target, addresses, upstream };
  }
}
