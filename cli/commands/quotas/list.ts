import { connect, type RemoteOption } from "../../connect.ts";
import { printJson, printTable, say } from "../../output/print.ts";
import { describeSubject } from "../budgets/subject.ts";

export default async function list(options: RemoteOption & { json?: boolean }): Promise<void> {
  const { quotas } = await (await connect(options)).call("GET /v1/quotas", {});
  if (options.json) quotas.forEach(printJson);
  else if (!quotas.length) say("No quota applies.");
  else {
    printTable([
      ["QUOTA OF", "RUNNING", "QUEUED"],
      ...quotas.map((quota) => [describeSubject(quota), `${quota.running ?? "-"}`, `${quota.queued ?? "-"}`]),
    ]);
  }
}
