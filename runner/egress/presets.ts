import type { EgressPolicy, EgressRule } from "../../protocol/policy.ts";

const methods = ["GET", "HEAD"];
const downloads = (...hosts: string[]): EgressRule[] => hosts.map((host) => ({ host, methods }));

/** Each registry with the hosts it redirects to. None takes an upload. */
export const presets: Record<EgressPolicy["presets"][number], EgressRule[]> = {
  // `npm audit` is left out: it posts a body of the sender's choosing, and installs work without it.
  npm: downloads("registry.npmjs.org", "registry.npmjs.com", "registry.yarnpkg.com", "repo.yarnpkg.com"),
  pypi: downloads("pypi.org", "pypi.python.org", "files.pythonhosted.org"),
  maven: [
    ...downloads(
      "repo.maven.apache.org",
      "repo1.maven.org",
      "plugins.gradle.org",
      "plugins-artifacts.gradle.org",
      "services.gradle.org",
      "downloads.gradle.org",
      "maven.google.com",
    ),
    { host: "dl.google.com", methods, paths: ["/dl/android/maven2/*", "/android/maven2/*"] },
  ],
  go: [
    ...downloads("proxy.golang.org", "sum.golang.org"),
    // Anyone can own a bucket on this host, and read its access log.
    { host: "storage.googleapis.com", methods, paths: ["/proxy-golang-org-prod/*"] },
  ],
  crates: downloads("crates.io", "index.crates.io", "static.crates.io"),
  apt: downloads(
    "deb.debian.org",
    "security.debian.org",
    "archive.ubuntu.com",
    "security.ubuntu.com",
    "ports.ubuntu.com",
  ),
  github: [
    ...downloads(
      "github.com",
      "api.github.com",
      "codeload.github.com",
      "raw.githubusercontent.com",
      "objects.githubusercontent.com",
      "release-assets.githubusercontent.com",
      "github-releases.githubusercontent.com",
      "media.githubusercontent.com",
    ),
    // A fetch posts the list of commits it wants. A push goes to git-receive-pack.
    { host: "github.com", methods: ["POST"], paths: ["/*/*/git-upload-pack"] },
  ],
};
