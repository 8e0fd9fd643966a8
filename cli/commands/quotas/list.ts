import { connect, type RemoteOption } from "../../connect.ts";
import { printList } from "../../output/list.ts";
import { describeSubject } from "../budgets/subject.ts";

export default async function list(options: RemoteOption & { json?: boolean }): Promise<void> {
  const { quotas } = await (await connect(options)).call("GET /v1/quotas", {});
  printList(
    quotas,
    options,
    {
      "QUOTA OF": describeSubject,
      RUNNING: ({ running }) => `${running ?? "-"}`,
      QUEUED: ({ queued }) => `${queued ?? "-"}`,
    },
    "No quota applies.",
  );
}
