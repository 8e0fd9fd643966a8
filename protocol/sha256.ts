import { createHash } from "node:crypto";

/** In hexadecimal. */
export const sha256Of = (bytes: string | Buffer) => createHash("sha256").update(bytes).digest("hex");

/** Of a value's JSON. */
export const digestOf = (value: unknown) => sha256Of(JSON.stringify(value));
