// How the build keeps what a command loads small.
import { isBuiltin } from "node:module";

/** Replaces each import of a built-in with a module whose exports are `expression(load)`. */
const builtinsAs = (expression) => ({
  name: "builtins",
  setup(bundler) {
    // A dynamic import stays as it is: split off as CommonJS, it would have only a default export.
    bundler.onResolve({ filter: /^[a-z]/ }, ({ path, kind }) =>
      isBuiltin(path) && kind !== "dynamic-import" ? { path, namespace: "builtin" } : null,
    );
    bundler.onLoad({ filter: /./, namespace: "builtin" }, ({ path }) => ({
      contents: `let loaded; module.exports = ${expression(`process.getBuiltinModule(${JSON.stringify(path)})`)};`,
    }));
  },
});

// An ES import of a built-in runs all its lazy getters: `node:http` alone then loads a whole fetch implementation.
export const lazyBuiltins = builtinsAs((load) => load);
// The main file loads a built-in when it first uses it, so that git can already be at work.
export const deferredBuiltins = builtinsAs(
  (load) => `Object.create(new Proxy({}, { get: (_, name) => (loaded ??= ${load})[name] }))`,
);

/** Parts of libraries that Drydock never calls, and that take longer to load than the rest. */
const UNUSED = [
  "zod/v4/locales/index.js",
  "dockerode/lib/(session|buildkit).js",
  "undici/lib/(mock/|cache/|interceptor/cache|web/(cookies|eventsource|websocket)/).*",
];
export const withoutUnused = {
  name: "without-unused",
  setup(bundler) {
    const filter = new RegExp(`node_modules/(${UNUSED.join("|")})$`.replaceAll("/", "[\\\\/]"));
    bundler.onLoad({ filter }, () => ({ contents: "" }));
  },
};
