import type { Folder } from "./folder.ts";
import type { Detector } from "./toolchain.ts";

const SHIPPED_RELEASE = 17;
/** Images are published for these releases. */
const LONG_TERM = [21, 25];

/** Undefined if the shipped JDK will do, as it does for every older target. */
function newerRelease(folder: Folder, fromBuild: string | undefined): number | undefined {
  const release = Number(folder.match(".java-version", /(\d{1,2})/) ?? fromBuild ?? 0);
  return release > SHIPPED_RELEASE ? (LONG_TERM.find((each) => each >= release) ?? release) : undefined;
}

export const maven: Detector = (folder) => {
  if (!folder.find("pom.xml")) return undefined;
  const named = /<(?:maven\.compiler\.(?:release|source|target)|java\.version|release)>\s*(\d{1,2})\s*</;
  const release = newerRelease(folder, folder.match("pom.xml", named));
  return {
    name: "Java with Maven",
    shipped: "drydock/java",
    image: release ? `maven:3-eclipse-temurin-${release}` : undefined,
    setup: "mvn -B -q -DskipTests test",
    check: "mvn -B test",
  };
};

export const gradle: Detector = (folder) => {
  const build = folder.find("build.gradle.kts", "build.gradle", "settings.gradle.kts", "settings.gradle");
  if (!build || folder.find("pom.xml")) return undefined;
  const named = /(?:JavaLanguageVersion\.of\(|jvmToolchain\(|JavaVersion\.VERSION_)(\d{1,2})/;
  const release = newerRelease(folder, folder.match(build, named));
  const wrapped = folder.find("gradlew");
  if (wrapped)
    folder.notes.add("Gradle's wrapper downloads from GitHub: approve that, or add github to policy.egress.presets.");
  const program = `${wrapped ? "sh gradlew" : "gradle"} --no-daemon`;
  return {
    name: "Java with Gradle",
    shipped: wrapped ? "drydock/java" : undefined,
    image: release || !wrapped ? `gradle:jdk${release ?? SHIPPED_RELEASE}` : undefined,
    setup: `${program} testClasses`,
    check: `${program} test`,
  };
};
