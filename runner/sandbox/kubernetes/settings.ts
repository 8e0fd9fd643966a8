import { z } from "zod";

const Strings = z.record(z.string(), z.string());
/** Passed on as it is. The API server checks it. */
const Verbatim = z.record(z.string(), z.unknown());

/** With these in its config, `agent runner` makes its sandboxes as pods beside its own. */
export const KubernetesSettings = z.strictObject({
  toolbox_image: z.string().min(1),
  sandbox_image: z.string().min(1),
  image_pull_policy: z.enum(["Always", "IfNotPresent", "Never"]).default("IfNotPresent"),
  image_pull_secrets: z.array(z.string().min(1)).default([]),
  isolation: z.enum(["policy", "filter"]).default("policy"),
  isolation_seconds: z.int().min(1).max(600).default(30),
  own_node: z.enum(["closed", "open"]).default("closed"),
  canary_port: z.int().min(1).max(65_535).default(7071),
  start_seconds: z.int().min(1).max(3600).default(300),
  idle_pods: z.int().min(0).max(16).default(4),
  spare_pods: z.int().min(1).max(16).default(2),
  requests: z.record(z.string(), z.union([z.string(), z.number()])).default({ cpu: "100m", memory: "128Mi" }),
  runtime_class_name: z.string().min(1).optional(),
  priority_class_name: z.string().min(1).optional(),
  node_selector: Strings.optional(),
  tolerations: z.array(Verbatim).optional(),
  affinity: Verbatim.optional(),
  labels: Strings.default({}),
  annotations: Strings.default({}),
});
export type KubernetesSettings = z.infer<typeof KubernetesSettings>;
