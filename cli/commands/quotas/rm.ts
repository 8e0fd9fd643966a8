import { connect } from "../../connect.ts";
import { say } from "../../output/print.ts";
import { describeSubject, type QuotaOptions, quotaKey } from "../budgets/subject.ts";

export default async function rm(options: QuotaOptions): Promise<void> {
  const query = quotaKey(options);
  await (await connect(options)).call("DELETE /v1/quotas", { query });
  say(`Removed the quota of ${describeSubject(query)}.`);
}
