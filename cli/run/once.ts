import { randomUUID } from "node:crypto";

/** The headers of a request that takes effect once, however often it is retried. */
export const once = () => ({ "idempotency-key": randomUUID() });
