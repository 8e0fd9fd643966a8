import { PROXY_PORT } from "../sandbox/sandbox.ts";

/**
 * Runs before every Node program in the sandbox. Where Node ignores NODE_USE_ENV_PROXY it sends `fetch` through the
 * proxy, and loads nothing until the first call. Its syntax suits any Node that an image may hold.
 */
export const nodePreload = `"use strict";
const [major, minor] = process.versions.node.split(".").map(Number);
const builtIn = major >= 24 || (major === 22 && minor >= 21);
const plainFetch = builtIn ? undefined : global.fetch;

function connect({ protocol, hostname, port }, done) {
  const host = hostname.replace(/^\\[|\\]$/g, "");
  const secure = protocol === "https:";
  const path = (host.includes(":") ? "[" + host + "]" : host) + ":" + (port || (secure ? 443 : 80));
  const options = { host: "127.0.0.1", port: ${PROXY_PORT}, method: "CONNECT", path, agent: false };
  require("http").request(options).on("error", done).on("connect", (response, socket) => {
    if (response.statusCode !== 200) {
      socket.destroy();
      return done(new Error(response.headers["x-drydock-refusal"] || "The proxy answered " + response.statusCode));
    }
    if (!secure) return done(null, socket);
    const servername = require("net").isIP(host) ? undefined : host;
    const tls = require("tls").connect({ socket, host, servername, ALPNProtocols: ["http/1.1"] });
    tls.once("error", done).once("secureConnect", () => done(null, tls.removeListener("error", done)));
  }).end();
}

function install() {
  // Using Headers loads fetch's implementation, whose default agent is the only way to its Agent class.
  new Headers();
  const key = Symbol.for("undici.globalDispatcher.1");
  const direct = global[key];
  if (!direct || direct.constructor.name !== "Agent") return;
  const proxied = new direct.constructor({ connect });
  const dispatch = direct.dispatch.bind(direct);
  const local = /^(.*\\.)?localhost$|^(127\\.0\\.0\\.1|0\\.0\\.0\\.0|\\[::1\\])$/;
  direct.dispatch = (options, handler) =>
    local.test(new URL(options.origin).hostname) ? dispatch(options, handler) : proxied.dispatch(options, handler);
}

if (plainFetch) {
  let installed = false;
  global.fetch = function fetch(input, init = undefined) {
    if (!installed) install();
    installed = true;
    return plainFetch(input, init);
  };
}
`;
