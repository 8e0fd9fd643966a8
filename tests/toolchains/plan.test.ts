import fc from "fast-check";
import { expect, test } from "vitest";
import { readDevcontainer } from "../../runner/builds/devcontainer.ts";
import { parseDockerfile } from "../../runner/builds/dockerfile.ts";
import { planBuild } from "../../runner/builds/plan.ts";
import { Expander } from "../../runner/builds/variables.ts";
import { CopySource, ignoreRules } from "../../runner/builds/wildcards.ts";

async function planned(text: string, { triggers = [] as string[], ...more } = {} as any) {
  const asked: string[] = [];
  const settings = { env: { PATH: "/bin" }, user: "0", cwd: "/", shell: ["sh", "-c"], triggers };
  const plan: any[] = await planBuild({
    dockerfile: parseDockerfile(text, "Dockerfile"),
    args: {},
    env: {},
    architecture: "amd64",
    context: async () => [],
    resolve: async (image) => ({ digest: `${image}@${asked.push(image)}`, settings }),
    ...more,
  });
  return { plan, asked, last: plan.at(-1) };
}

test("arguments, variables, continued lines and here-documents are read as Docker reads them", async () => {
  const text = `# syntax=example.invalid/frontend
ARG VERSION=1 UNSEEN=x
FROM base:\${VERSION}-$TARGETARCH
ARG VERSION
ENV A="a b" B=\${A:-unset} PATH=/opt:$PATH
ENV OLD two words
ENV C=\${A:+set}'$A'\\$A
WORKDIR /srv
WORKDIR app
RUN --mount=type=cache,target=/cache echo one \\
  # a comment

  two
RUN <<-'END'
\techo $A
\tEND
CMD ["ignored"]
`;
  const { asked, last } = await planned(text, { args: { VERSION: "2" } });
  expect(asked).toEqual(["base:2-amd64"]);
  expect(last.env).toEqual({ PATH: "/opt:/bin", A: "a b", B: "unset", OLD: "two words", C: "set$A$A" });
  expect(last.steps.slice(2)).toMatchObject([
    { command: ["sh", "-c", "echo one   two"], cwd: "/srv/app", env: { ...last.env, VERSION: "2" } },
    { command: ["sh", "-c", "echo $A\n"] },
  ]);
  expect(last.steps[2].env.UNSEEN).toBeUndefined();
  expect((await planned(text.replaceAll("\n", "\r\n"), { args: { VERSION: "2" } })).last).toEqual(last);
});

test("each image is resolved, whether FROM, COPY or a trigger names it, and unneeded stages are not", async () => {
  const text = "FROM unused\nFROM one AS tools\nFROM tools AS dev\nCOPY --from=two /a /b\nFROM release";
  expect((await planned(text, { target: "dev" })).asked).toEqual(["one", "two"]);
  const resolve = async (image: string) => {
    if (image !== "base") throw new Error(`${image} is not allowed`);
    return { digest: image, settings: { env: {}, cwd: "/", triggers: ["COPY --from=other /a /b"] } };
  };
  await expect(planned("FROM base", { resolve })).rejects.toThrow(
    "whose ONBUILD has, COPY --from=other /a /b: other is not allowed",
  );
  await expect(planned("FROM base", { triggers: ["ADD https://files.test/a /a"] })).rejects.toThrow(
    "a URL is not fetched",
  );
});

test.each([
  ["ADD https://files.test/a /a", "a URL is not fetched"],
  ["ARG S=http\nADD $S://files.test/a /a", "Dockerfile:3, ADD $S://files.test/a /a: a URL"],
  ["ADD git@files.test:a/b /a", "a URL is not fetched"],
  ["ADD tools.tar.gz /opt", "an archive is not unpacked"],
  ["RUN --network=host true", "--network=host is refused"],
  ["RUN --security=insecure true", "--security=insecure is refused"],
  ["RUN --mount=type=secret,id=a true", "a build has no secrets"],
  ["RUN --mount=from=other,target=/a true", "is refused"],
  ["RUN a\n  b", "Dockerfile:3, b: this is no instruction"],
  ["RUN cat <<END\nnever", "no line ends the here-document"],
  ['ENV A="open', 'a closing " is missing'],
  [`ENV A=ab\n${"ENV A=$A$A\n".repeat(40)}`, "more than 1 MiB"],
  ["RUN true\n".repeat(500), "more than 500 instructions"],
])("a Dockerfile is refused before anything runs: case %#", async (lines, message) => {
  await expect(planned(`FROM base\n${lines}`)).rejects.toThrow(message);
});

test("any text gives a plan or an explained refusal", async () => {
  const piece = fc.constantFrom(
    ..."FROM RUN COPY ENV ARG AS a $a ${ :- } ' \" \\ <<E E --from= [ ] = #".split(" "),
    " ",
    "\n",
  );
  const outcome = (pieces: string[]) =>
    planned(`FROM a\n${pieces.join("")}`).then(
      () => "invalid",
      (error) => error.kind,
    );
  await fc.assert(
    fc.asyncProperty(fc.array(piece, { maxLength: 30 }), async (pieces) => (await outcome(pieces)) === "invalid"),
    { seed: 1, numRuns: 500 },
  );
});

test("a dev container's variable arrives as it was written", () => {
  const arrives = (value: string) => {
    const { env } = readDevcontainer(JSON.stringify({ image: "a", containerEnv: { V: value } }), "devcontainer.json");
    return new Expander("\\").expand(env.V, new Map([["a", "wrong"]])) === value;
  };
  fc.assert(fc.property(fc.string({ unit: fc.constantFrom(..."a$\\\"' \n}") }), arrives), { seed: 1 });
});

test("a dev container names nothing of the host", () => {
  const read = (settings: object) => readDevcontainer(JSON.stringify(settings), ".devcontainer/devcontainer.json");
  const variable = (name: string) => `\${${name}}`;
  expect(
    read({
      name: "Ours",
      build: {
        dockerfile: "Dockerfile",
        context: "..",
        args: { P: variable("localEnv:PATH"), Q: variable("localEnv:PATH:q") },
        options: [],
      },
      initializeCommand: "true",
      privileged: true,
      onCreateCommand: ["echo", "it's"],
      postCreateCommand: { a: "one # first", b: `cd ${variable("containerWorkspaceFolder")}` },
    }),
  ).toEqual({
    source: { dockerfile: ".devcontainer/Dockerfile", context: ".", args: { P: "", Q: "q" } },
    env: {},
    setup: "(echo 'it'\\''s') && (one # first\n) && (cd /sandbox/workspace)",
    ignored: ["initializeCommand", "privileged", "build.options"],
  });
  for (const context of ["../..", "/srv"])
    expect(() => read({ build: { dockerfile: "a", context } })).toThrow("outside the project");
  expect(() => read({ dockerComposeFile: "compose.yaml" })).toThrow("Compose files are not read");
});

test("wildcards and .dockerignore choose files", () => {
  const isIgnored = ignoreRules("# notes\r\n*.md\r\n!README.md\r\n**/cache\r\n/log[0-9]/\r\n");
  const paths = ["a.md", "README.md", "docs/a.md", "cache/a", "src/cache/b", "log1/a", "logs/a"];
  expect(paths.filter(isIgnored)).toEqual(["a.md", "cache/a", "src/cache/b", "log1/a"]);
  expect(new CopySource("./package*.json").place("package-lock.json", false)).toEqual({
    below: "package-lock.json",
    named: true,
  });
  expect(new CopySource("../s?c").place("src/a/b", false)).toEqual({ below: "a/b", named: false });
  expect(new CopySource(`${"*a".repeat(40)}b`).place("a".repeat(200), false)).toBeUndefined();
});
