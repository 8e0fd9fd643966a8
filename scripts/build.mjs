// Bundles the `agent` command, the toolbox script and the console into dist/, or into the folder given as an argument.
import { chmodSync, copyFileSync, cpSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { isBuiltin } from "node:module";
import { join, relative, resolve, sep } from "node:path";
import { build } from "esbuild";
import { deferredBuiltins, lazyBuiltins, withoutUnused } from "./bundler-plugins.mjs";

const root = join(import.meta.dirname, "..");
const outdir = resolve(process.argv[2] ?? join(root, "dist"));
const { dependencies, optionalDependencies } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));

const common = {
  absWorkingDir: root,
  outdir,
  bundle: true,
  platform: "node",
  target: "node20.19",
  mainFields: ["module", "main"],
  minifyWhitespace: true,
  minifySyntax: true,
  legalComments: "external",
  logLevel: "warning",
};

// Each file that Node loads costs about half a millisecond, so all that `agent exec` needs is one CommonJS file.
const IN_MAIN_FILE = ["cli/commands/exec.ts", "cli/tree/send.ts", "cli/run/delivery.ts"];
// The terminal is one file too, but for these heavy parts. They get their own copy of any module that they import.
const TERMINAL = "cli/tui/command.ts";
const OUTSIDE_TERMINAL = [
  "cli/tui/view/highlight.ts",
  "cli/commands/handoff.ts",
  "cli/memory-place.ts",
  "cli/config/edit.ts",
  "cli/config/explain.ts",
  "cli/config/parse.ts",
  "cli/config/save.ts",
  "protocol/extensions/read.ts",
  "protocol/front-matter.ts",
  "protocol/settings.ts",
  "runner/tools/catalogue.ts",
];

// So is the background process, but for what only a server, a cluster or a traced process loads.
const OUTSIDE_BACKGROUND = [
  "cli/trace-export.ts",
  "control-plane/artifacts/s3.ts",
  "control-plane/console/front.ts",
  "control-plane/console/oidc.ts",
  "control-plane/store/postgres.ts",
  "runner/sandbox/kubernetes/index.ts",
];
// And but for these libraries, which few sessions use. Each has a file of its own.
const LIBRARIES_APART = [
  "@modelcontextprotocol/client",
  "@octokit/core",
  "croner",
  "docker-modem/lib/ssh.js",
  "htmlparser2",
  "openid-client",
  "yaml",
];

const loadedLater = {};
const fileFor = (source) => source.replace(/\.ts$/, "").replace(/\W+/g, "-");
const leaveOut = (isLeftOut) => ({
  name: "leave-out",
  setup(bundler) {
    bundler.onResolve({ filter: /./ }, ({ path, kind, resolveDir }) => {
      if (kind !== "dynamic-import" || isBuiltin(path)) return null;
      const source = path.startsWith(".") ? relative(root, join(resolveDir, path)).replaceAll(sep, "/") : path;
      if (!isLeftOut(source)) return null;
      if (source !== TERMINAL) loadedLater[fileFor(source)] = source;
      const file = `./${fileFor(source)}.mjs`;
      return bundler.initialOptions.format === "esm"
        ? { path: file, external: true }
        : { path: file, namespace: "later" };
    });
    // A script from the code cache has no `import()`, so it is handed one. A module that exports `then` stands for its result.
    bundler.onLoad({ filter: /./, namespace: "later" }, ({ path }) => ({
      contents: `export const then = (...handlers) => importModule(${JSON.stringify(path)}).then(...handlers);`,
    }));
  },
});

const libraryFile = (name) => fileFor(`library ${name}`);
const librariesApart = {
  name: "libraries-apart",
  setup(bundler) {
    const filter = new RegExp(`^(${LIBRARIES_APART.join("|")})$`);
    bundler.onResolve({ filter }, ({ path }) => ({ path: `./${libraryFile(path)}.cjs`, external: true }));
    // dockerode loads all of SSH at once, for an engine that is seldom reached that way.
    bundler.onLoad({ filter: /docker-modem.lib.ssh\.js$/ }, () => ({
      contents: 'module.exports = (options) => require("docker-modem/lib/ssh.js")(options);',
    }));
  },
};

const external = [...Object.keys({ ...dependencies, ...optionalDependencies }), "*.node", "cpu-features", "pg-native"];
// Its ES module asks for its own URL, which a script does not have.
const alias = { "web-tree-sitter": "./node_modules/web-tree-sitter/web-tree-sitter.cjs" };

const script = {
  ...common,
  format: "cjs",
  outExtension: { ".js": ".cjs" },
  external,
  alias,
  define: { "import.meta.dirname": "__dirname" },
  supported: { "dynamic-import": false },
};

/** For cli/code-cache.ts: one function, in ASCII, since one other character doubles what V8 takes to hold the source. */
async function buildBundle(options) {
  const { outputFiles } = await build({
    ...script,
    ...options,
    write: false,
    banner: { js: "(function (require, __dirname, importModule) {" },
    footer: { js: "})" },
  });
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  for (const { path, text } of outputFiles)
    writeFileSync(path, path.endsWith(".cjs") ? text.replace(/[\x80-\uffff]/g, escaped) : text);
}

const esm = {
  ...common,
  format: "esm",
  outExtension: { ".js": ".mjs" },
  external,
  define: { __dirname: "import.meta.dirname" },
  banner: { js: 'const require = process.getBuiltinModule("module").createRequire(import.meta.url);' },
};

rmSync(outdir, { recursive: true, force: true });
mkdirSync(outdir, { recursive: true });
await Promise.all([
  build({ ...common, entryPoints: { agent: "cli/main.ts" }, format: "cjs", plugins: [deferredBuiltins] }),
  buildBundle({
    entryPoints: { commands: "cli/dispatch.ts" },
    plugins: [deferredBuiltins, leaveOut((source) => !IN_MAIN_FILE.includes(source))],
  }),
  build({
    ...script,
    entryPoints: Object.fromEntries(LIBRARIES_APART.map((name) => [libraryFile(name), name])),
    plugins: [withoutUnused],
  }),
  buildBundle({
    entryPoints: { background: "cli/local/background.ts" },
    plugins: [withoutUnused, librariesApart, leaveOut((source) => OUTSIDE_BACKGROUND.includes(source))],
  }),
  build({
    ...esm,
    entryPoints: { [fileFor(TERMINAL)]: TERMINAL },
    plugins: [lazyBuiltins, leaveOut((source) => OUTSIDE_TERMINAL.includes(source))],
  }),
]);
await Promise.all([
  build({ ...esm, entryPoints: loadedLater, splitting: true, plugins: [lazyBuiltins, withoutUnused] }),
  build({ ...esm, entryPoints: { sdk: "protocol/sdk.ts" }, minifyWhitespace: false, minifySyntax: false, banner: {} }),
  build({
    ...common,
    entryPoints: { toolbox: "runner/toolbox/main.ts", "toolbox-code": "runner/toolbox/code/main.ts" },
    alias,
    format: "cjs",
    outExtension: { ".js": ".cjs" },
  }),
  build({
    ...common,
    entryPoints: { "page-reader": "runner/tools/web/reader/main.ts" },
    format: "cjs",
    outExtension: { ".js": ".cjs" },
    external: ["canvas"],
  }),
  build({
    ...common,
    entryPoints: { app: "control-plane/console/app/main.tsx" },
    outdir: join(outdir, "console"),
    platform: "browser",
    mainFields: ["browser", "module", "main"],
    target: ["chrome123", "firefox125", "safari17.5"],
    format: "esm",
    minifyIdentifiers: true,
    define: { "process.env.NODE_ENV": '"production"' },
  }),
]);
cpSync(join(root, "control-plane/console/app/static"), join(outdir, "console"), { recursive: true });
writeFileSync(join(outdir, "package.json"), '{ "type": "commonjs" }\n');
const grammars = ["bash", "javascript", "typescript", "python", "go", "rust", "java"].map(
  (language) => `tree-sitter-${language}/tree-sitter-${language}.wasm`,
);
for (const grammar of [
  "web-tree-sitter/web-tree-sitter.wasm",
  "tree-sitter-typescript/tree-sitter-tsx.wasm",
  ...grammars,
]) {
  copyFileSync(join(root, "node_modules", grammar), join(outdir, grammar.split("/")[1]));
}
chmodSync(join(outdir, "agent.js"), 0o755);
