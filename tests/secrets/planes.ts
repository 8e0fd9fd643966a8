import { randomBytes } from "node:crypto";
import { OperatorSettings } from "../../protocol/operator.ts";
import { type Leased, startJob } from "../control-plane/driver.ts";
import type { TestPlane } from "../support/control-plane.ts";

export const newKey = () => randomBytes(32).toString("base64");

/** Settings whose policy names these secrets. */
export const naming = (...names: string[]) =>
  OperatorSettings.parse({
    model: "openai/scripted",
    policy: { egress: { credentials: names.map((secret) => ({ secret, host: "api.test" })) } },
  });

export const put = (plane: TestPlane, secret: string, body: any, project = "default") =>
  plane.admin.call("PUT /v1/projects/{project}/secrets/{secret}", { project, secret, body });
export const store = (plane: TestPlane, secret: string, value: string, project?: string) =>
  put(plane, secret, { kind: "stored", value }, project);
export const rotate = (plane: TestPlane) => plane.admin.call("POST /v1/secret-keys/rotate", {});

/** Through `plane`, which need not be the replica that gave the job out. */
export const lease = (plane: TestPlane, { job, session }: Leased) =>
  plane.as(job.token).call("POST /v1/jobs/{session}/secrets", { session });
export const leaseAnew = async (plane: TestPlane, project?: string) =>
  (await lease(plane, await startJob(plane, {}, { project }))).secrets;
