import type { Registry } from "../../protocol/policy.ts";
import { gradleInit, mavenRepositories } from "../registries/jvm.ts";
import { npmrc } from "../registries/npm.ts";
import { pythonIndexes } from "../registries/python.ts";
import { PROXY_PORT } from "../sandbox/sandbox.ts";
import { sandboxPaths } from "../toolbox/operation.ts";
import { nodePreload } from "./node-preload.ts";
import { trustStores } from "./trust.ts";

// Hidden, so that `rm -rf /tmp/*` leaves it; and off the volume, so that no cache brings back another session's CA.
const folder = "/tmp/.drydock-egress";
const paths = {
  bundle: `${folder}/bundle.pem`,
  extra: `${folder}/extra.pem`,
  java: `${folder}/truststore.jks`,
  preload: `${folder}/fetch.cjs`,
  maven: `${sandboxPaths.home}/.m2/settings.xml`,
  gradle: `${sandboxPaths.home}/.gradle/init.d/drydock.gradle`,
  npm: `${sandboxPaths.home}/.npmrc`,
};

const proxy = `http://127.0.0.1:${PROXY_PORT}`;
const javaDirect = "localhost|*.localhost|127.0.0.1|0.0.0.0|[::1]";
const schemes = ["http", "https"];

const proxyVariables = Object.entries({
  http_proxy: proxy,
  https_proxy: proxy,
  all_proxy: proxy,
  no_proxy: "localhost,.localhost,127.0.0.1,0.0.0.0,::1",
}).flatMap(([name, value]) => [[name, value] as const, [name.toUpperCase(), value] as const]);

const bundleVariables = [
  "SSL_CERT_FILE",
  "CURL_CA_BUNDLE",
  "GIT_SSL_CAINFO",
  "REQUESTS_CA_BUNDLE",
  "PIP_CERT",
  "CARGO_HTTP_CAINFO",
].map((name) => [name, paths.bundle] as const);

const env = {
  ...Object.fromEntries([...proxyVariables, ...bundleVariables]),
  NODE_USE_ENV_PROXY: "1",
  NODE_EXTRA_CA_CERTS: paths.extra,
  NODE_OPTIONS: `--require ${paths.preload}`,
  YARN_HTTP_PROXY: proxy,
  YARN_HTTPS_PROXY: proxy,
  // The npm preset refuses the audit's POST, which each install would otherwise try.
  npm_config_audit: "false",
  JAVA_TOOL_OPTIONS: [
    ...schemes.map((scheme) => `-D${scheme}.proxyHost=127.0.0.1 -D${scheme}.proxyPort=${PROXY_PORT}`),
    `-Dhttp.nonProxyHosts=${javaDirect}`,
    `-Djavax.net.ssl.trustStore=${paths.java}`,
    // Java takes the home folder from /etc/passwd, not from HOME.
    `-Duser.home=${sandboxPaths.home}`,
  ].join(" "),
};

const mavenProxy = (scheme: string) => `    <proxy>
      <id>drydock-${scheme}</id>
      <protocol>${scheme}</protocol>
      <host>127.0.0.1</host>
      <port>${PROXY_PORT}</port>
      <nonProxyHosts>${javaDirect}</nonProxyHosts>
    </proxy>
`;
const mavenProxies = `  <proxies>\n${schemes.map(mavenProxy).join("")}  </proxies>\n`;

/** The variables and files that make a sandbox's programs use the proxy and these registries, and trust these authorities too. */
export function clientSetup(authorities: string[], registries: Registry[]) {
  const npm = registries.filter((registry) => registry.kind === "npm");
  const maven = registries.filter((registry) => registry.kind === "maven");
  const { pem, java } = trustStores(authorities);
  const files = {
    [paths.bundle]: pem,
    [paths.extra]: authorities.join("\n"),
    [paths.java]: java,
    [paths.preload]: nodePreload,
    [paths.maven]: `<settings>\n${mavenProxies}${mavenRepositories(maven)}</settings>\n`,
    ...(maven.length > 0 && { [paths.gradle]: gradleInit(maven) }),
    ...(npm.length > 0 && { [paths.npm]: npmrc(npm) }),
  };
  return { env: { ...env, ...pythonIndexes(registries.filter(({ kind }) => kind === "pypi")) }, files };
}
