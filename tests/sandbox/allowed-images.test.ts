import { expect, test } from "vitest";
import { checkImage } from "../../runner/sandbox/allowed-images.ts";

const [one, two] = ["1", "2"].map((digit) => `sha256:${digit.repeat(64)}`);
const allowed = ["node", "registry.example:5000/team/*", `registry.example/pinned@${one}`];

test.each([
  ["node:24", `node@${two}`],
  ["docker.io/library/node", `node@${two}`],
  ["registry.example:5000/team/app:1", `registry.example:5000/team/app@${two}`],
  ["registry.example/pinned:latest", `registry.example/pinned@${one}`],
])("%s is allowed", (reference, pinned) => {
  expect(() => checkImage(allowed, reference)).not.toThrow();
  expect(() => checkImage(allowed, reference, pinned)).not.toThrow();
});

test.each([
  "nodejs",
  "other/node",
  "evil.example/node",
  "registry.example:5000/team/deep/app",
  "registry.example:5001/team/app",
  two,
])("%s is refused before it is pulled", (reference) =>
  expect(() => checkImage(allowed, reference)).toThrow(/not allowed by policy.images/),
);

test("a tag that has moved off the allowed digest is refused", () => {
  expect(() => checkImage(allowed, "registry.example/pinned:latest", `registry.example/pinned@${two}`)).toThrow(two);
});
