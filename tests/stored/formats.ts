import { createHash } from "node:crypto";
import { z } from "zod";
import { migrationsFor } from "../../control-plane/store/migrations.ts";
import { EventBody } from "../../protocol/events.ts";
import { isStored } from "../../protocol/storage.ts";
import { shippedFile } from "../../runner/installation.ts";

const migrations = migrationsFor({ byteOrder: "binary" });

export const formats = migrations.map((_, index) => index + 1);
export const sampleOf = (format: number) => shippedFile("tests", "stored", `format-${format}`);

/** What stands in a sample for the id of its maker's image, which no other machine has. */
export const NO_IMAGE = `sha256:${"0".repeat(64)}`;

const hash = (text: string) => createHash("sha256").update(text).digest("hex").slice(0, 16);

/** Layout does not count, nor does the time that a migration writes into the rows it adds. */
const plain = (statements: string[]) =>
  statements
    .join(";")
    .replace(/\s+/g, "")
    .replace(/\d{13}/g, "now");

export function fingerprints() {
  const stored = EventBody.options.filter((event) => isStored[event.shape.type.value]);
  const schemas = stored.map((event) => [event.shape.type.value, hash(JSON.stringify(z.toJSONSchema(event)))]);
  const texts = migrations.map((statements, index) => [index + 1, hash(plain(statements))]);
  return { migrations: Object.fromEntries(texts), events: Object.fromEntries(schemas.sort()) };
}
