import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { fingerprints, formats, sampleOf } from "./formats.ts";

const ADVICE = "Stored data has changed. Add a migration instead, then run: node scripts/store-sample.mjs";
const recorded = (format: number) => JSON.parse(readFileSync(join(sampleOf(format), "fingerprints.json"), "utf8"));

test.each(formats)("the migrations up to format %i are those that made its sample", (format) => {
  expect(fingerprints().migrations, ADVICE).toMatchObject(recorded(format).migrations);
});

test("stored events have the schemas of the newest sample", () => {
  expect(fingerprints().events, ADVICE).toEqual(recorded(formats.length).events);
});
