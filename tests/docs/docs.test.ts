import { existsSync } from "node:fs";
import { dirname } from "node:path";
import { describe, expect, test } from "vitest";
import { parseConfig } from "../../cli/config/parse.ts";
import { createProgram } from "../../cli/program.ts";
import { shippedFile } from "../../runner/installation.ts";
import { pages, read } from "./shown.ts";

const anchorsOf = (page: string) =>
  [...read(page).matchAll(/^#+ (.*)/gm)].map(([, title]) =>
    title
      .toLowerCase()
      .replace(/[^\w -]/g, "")
      .replaceAll(" ", "-"),
  );

describe.each(pages)("%s", (page) => {
  const text = read(page);

  test("its links lead somewhere, its configs are valid and its commands exist", () => {
    for (const [link, path, anchor] of text.matchAll(/\]\((?!https?:)([^)#]*)(?:#([^)]*))?\)/g)) {
      const target = path ? `${dirname(page)}/${path}` : page;
      expect(existsSync(shippedFile(target)), link).toBe(true);
      if (anchor) expect(anchorsOf(target), link).toContain(anchor);
    }
    for (const [, yaml] of text.matchAll(/```yaml\n([\s\S]*?)```/g)) parseConfig(yaml, page);

    const commands = createProgram().commands.flatMap((command) => [command.name(), ...command.aliases()]);
    for (const [, name] of text.matchAll(/(?:`|^(?:\$ )?)agent ([a-z-]+)(?=`| [-A-Z"[])/gm)) {
      if (!name.startsWith("-")) expect(commands).toContain(name);
    }
  });
});

test("the README links to every page", () => {
  expect(pages.filter((page) => page !== "README.md" && !read("README.md").includes(`](${page})`))).toEqual([]);
});
