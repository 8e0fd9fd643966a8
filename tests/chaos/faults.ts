import { setTimeout as sleep } from "node:timers/promises";
import fc from "fast-check";
import { connectEngine } from "../../runner/engine/connect.ts";
import { statusOf } from "../../runner/engine/failures.ts";
import type { Fleet, Service } from "./fleet.ts";
import type { Workload } from "./workload.ts";

export async function killSandboxes(runner: Service) {
  const docker = await connectEngine();
  // One that has not started, or has just ended, cannot be killed.
  const unlessStopped = (error: unknown) => [404, 409].includes(statusOf(error) ?? 0) || Promise.reject(error);
  await Promise.all((await runner.containers()).map((id) => docker.getContainer(id).kill().catch(unlessStopped)));
}

interface Scene {
  fleet: Fleet;
  workload: Workload;
  /** How long an outage lasts. */
  wait(): Promise<void>;
  /** Each waits until no other fault has the target. A runner is chosen among those that hold a job. */
  onRunner(strike: (runner: Service) => Promise<unknown>): Promise<void>;
  onReplica(strike: (replica: Service) => Promise<unknown>): Promise<void>;
  on<Target>(target: Target, strike: (target: Target) => Promise<unknown>): Promise<void>;
}

export const faults = {
  "SIGKILL a runner": ({ onRunner }) => onRunner((runner) => runner.restart("SIGKILL")),
  "SIGTERM a runner": ({ onRunner }) => onRunner((runner) => runner.restart("SIGTERM")),
  "pause a runner past its lease": ({ onRunner, workload }) =>
    onRunner((runner) => runner.pausedDuring(() => workload.until(() => workload.heldBy(runner.name).length === 0))),
  "SIGKILL a runner's sandboxes": ({ onRunner }) => onRunner(killSandboxes),
  "SIGKILL a replica": ({ onReplica }) => onReplica((replica) => replica.restart("SIGKILL")),
  "SIGTERM a replica": ({ onReplica }) => onReplica((replica) => replica.restart("SIGTERM")),
  "pause a replica": ({ onReplica, wait }) => onReplica((replica) => replica.pausedDuring(wait)),
  "SIGKILL PostgreSQL": ({ on, fleet, wait }) =>
    on(fleet.postgres, (postgres) => postgres.kill().then(wait).then(postgres.restart)),
  "cut off S3": ({ on, fleet, wait }) => on(fleet.storeLink, (link) => link.downDuring(wait)),
  "cut the balancer's connections": async ({ fleet }) => fleet.balancer.cut(),
} satisfies Record<string, (scene: Scene) => Promise<void>>;

export type Kind = keyof typeof faults;

/** The seed fixes which faults come, in what order and after how much work. Where each one lands is up to the machine. */
export function planFaults(seed: number, count: number, kinds = Object.keys(faults) as Kind[]) {
  const sample = <Value>(arbitrary: fc.Arbitrary<Value>, numRuns: number) =>
    fc.sample(arbitrary, { seed, numRuns, unbiased: true });
  const rounds = sample(
    fc.shuffledSubarray(kinds, { minLength: kinds.length }),
    Math.ceil(count / kinds.length),
  ).flat();
  const details = fc.record({
    /** A claim is followed by a sandbox's start and a restore, which are as worth hitting as a step. */
    after: fc.constantFrom("assistant_message", "tool_result", "checkpoint", "run_started"),
    steps: fc.integer({ min: 0, max: 8 }),
    delayMs: fc.integer({ min: 0, max: 150 }),
    outageMs: fc.integer({ min: 100, max: 2000 }),
    choice: fc.nat(5),
  });
  return sample(details, count).map((detail, index) => ({ ...detail, kind: rounds[index] }));
}

/** Two faults are under way at a time, so that each recovery may meet another fault. */
export async function inflict(plan: ReturnType<typeof planFaults>, fleet: Fleet, workload: Workload) {
  const waiting = [...plan];
  const taken = new Set<unknown>();

  async function onOneOf<Target>(
    targets: () => Target[],
    choice: number,
    strike: (target: Target) => Promise<unknown>,
  ) {
    const free = () => targets().filter((target) => !taken.has(target));
    while (free().length === 0) await workload.until(() => free().length);
    const target = free()[choice % free().length];
    taken.add(target);
    await strike(target);
    taken.delete(target);
  }

  async function lane() {
    for (let fault = waiting.shift(); fault; fault = waiting.shift()) {
      const { kind, after, steps, delayMs, outageMs, choice } = fault;
      await workload.more(steps, "tool_result");
      await workload.more(1, after);
      await sleep(delayMs);
      const busyRunners = () => fleet.runners.filter(({ name }) => workload.heldBy(name).length > 0);
      await faults[kind]({
        fleet,
        workload,
        wait: () => sleep(outageMs),
        onRunner: (strike) => onOneOf(busyRunners, choice, strike),
        onReplica: (strike) => onOneOf(() => fleet.replicas, choice, strike),
        on: (target, strike) => onOneOf(() => [target], choice, strike),
      });
    }
  }
  // A fault that is under way ends before a failure is passed on, or it would start a process that nobody stops.
  const lanes = [lane(), lane()].map((running) => running.finally(() => waiting.splice(0)));
  await Promise.allSettled(lanes);
  await Promise.all(lanes);
}
