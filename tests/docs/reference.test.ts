import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { shippedFile } from "../../runner/installation.ts";
import { commandReference, configReference, settings } from "./reference.ts";

const MARK = "<!-- The rest is written from the source by: npx vitest run tests/docs/reference --update -->\n";

test.each([
  ["docs/cli.md", commandReference],
  ["docs/config.md", configReference],
])("%s ends with the reference that the source gives; --update rewrites it", async (page, reference) => {
  const [written] = readFileSync(shippedFile(page), "utf8").replaceAll("\r\n", "\n").split(MARK);
  await expect(`${written}${MARK}\n${reference()}`).toMatchFileSnapshot(shippedFile(page));
});

test("every setting has a description", () => {
  expect(settings().flatMap(([key, { description }]) => (description ? [] : key))).toEqual([]);
});
