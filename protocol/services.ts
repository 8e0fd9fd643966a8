import { z } from "zod";
import { KiB } from "./limits.ts";

export const MAX_SERVICES = 8;

export const Port = z.int().min(1).max(65535);

export const ServiceName = z.string().regex(/^[a-z][\w-]{0,39}$/i, "use up to 40 letters, digits, - and _");

const Text = z
  .string()
  .max(8 * KiB)
  .regex(/^[^\0]*$/, "it holds a NUL");

/** YAML reads `5` and `true` as what they look like. */
const Word = z.union([Text, z.number(), z.boolean()]);

export const Service = z.strictObject({
  image: z.string().min(1).max(500),
  /** The same numbers in the service and on the sandbox's loopback. */
  ports: z.array(Port).min(1).max(16),
  env: z
    .record(z.string().regex(/^[^=\0]{1,200}$/), Word)
    .refine((env) => Object.keys(env).length <= 100, "set at most 100 variables")
    .optional(),
  /** In place of the image's CMD. */
  command: z.array(Word).min(1).max(100).optional(),
  /** A shell command that must succeed in the service's container, once its ports accept connections. */
  ready: Text.optional(),
  ready_seconds: z.int().min(1).max(600).optional(),
  /** Folders that it writes to, besides the image's VOLUMEs. */
  writable: z
    .array(z.string().regex(/^(\/\w[\w.-]{0,99}){1,20}$/, "write an absolute path, like /var/log"))
    .max(16)
    .optional(),
});
export type Service = z.infer<typeof Service>;

export const Services = z
  .record(ServiceName, Service)
  .refine((services) => Object.keys(services).length <= MAX_SERVICES, `name at most ${MAX_SERVICES} services`);
export type Services = z.infer<typeof Services>;
