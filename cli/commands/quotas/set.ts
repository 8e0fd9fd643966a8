import { connect } from "../../connect.ts";
import { UsageError } from "../../exit.ts";
import { say } from "../../output/print.ts";
import { describeSubject, type QuotaOptions, quotaKey } from "../budgets/subject.ts";

export default async function set(options: QuotaOptions & { running?: number; queued?: number }): Promise<void> {
  const { running = null, queued = null } = options;
  if (running === null && queued === null) throw new UsageError("Give the limit with --running, --queued or both.");
  const key = quotaKey(options);
  await (await connect(options)).call("PUT /v1/quotas", { body: { ...key, running, queued } });
  say(`Set the quota of ${describeSubject(key)}.`);
}
