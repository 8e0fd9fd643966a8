import type { Job } from "../../protocol/jobs.ts";
import type { RunnerParts } from "./worker.ts";

/** What a job trusts besides the public roots: its runner's certificate authorities, and its operator's. */
export const authoritiesOf = ({ ca }: Job, { network: { extraCa = [] } }: RunnerParts) =>
  ca ? [...extraCa, ca] : extraCa;
