import type { Registry } from "../../protocol/policy.ts";
import { baseOf } from "./access.ts";

// A registry's schema lets in no character that XML or Groovy would have to escape.
type Repositories = Extract<Registry, { kind: "maven" }>[];

/** Elements of settings.xml. */
export function mavenRepositories(registries: Repositories): string {
  if (registries.length === 0) return "";
  const place = (registry: Registry, index: number) => `<id>drydock-${index}</id><url>${baseOf(registry)}</url>`;
  const listed = (tag: string) =>
    registries.map((registry, index) => `      <${tag}>${place(registry, index)}</${tag}>\n`).join("");
  const mirrors = registries.map((registry, index) =>
    registry.mirror_of
      ? `    <mirror>${place(registry, index)}<mirrorOf>${registry.mirror_of}</mirrorOf></mirror>\n`
      : "",
  );
  return `  <mirrors>
${mirrors.join("")}  </mirrors>
  <profiles><profile>
    <id>drydock</id>
    <repositories>
${listed("repository")}    </repositories>
    <pluginRepositories>
${listed("pluginRepository")}    </pluginRepositories>
  </profile></profiles>
  <activeProfiles><activeProfile>drydock</activeProfile></activeProfiles>
`;
}

/** Puts the repositories before a build's own. One that lists its own in its settings may forbid them in projects. */
export const gradleInit = (registries: Repositories) => `
def prepend = { repositories ->
  def own = repositories.toList()
  repositories.clear()
  [${registries.map((registry) => `'${baseOf(registry)}'`).join(", ")}].each { address -> repositories.maven { url = address } }
  own.each { repositories.add(it) }
}
settingsEvaluated { settings ->
  def plugins = settings.pluginManagement.repositories
  if (plugins.isEmpty()) plugins.gradlePluginPortal()
  prepend(plugins)
  def shared = settings.hasProperty('dependencyResolutionManagement') ? settings.dependencyResolutionManagement.repositories : []
  if (!shared.isEmpty()) prepend(shared)
  settings.gradle.allprojects { project ->
    prepend(project.buildscript.repositories)
    if (shared.isEmpty()) prepend(project.repositories)
  }
}
`;
