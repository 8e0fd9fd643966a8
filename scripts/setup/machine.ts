import { readFileSync } from "node:fs";
import type Docker from "dockerode";
import { hasApt } from "../../runner/images/apt.ts";
import { debianPackages } from "../../runner/images/base.ts";
import { debianSources } from "../../runner/images/debian-base.ts";
import {
  ensureDefaultImage,
  ensurePodToolboxImage,
  ensureShippedImage,
  ensureToolboxImage,
} from "../../runner/images/provide.ts";
import { findOrStartEngine } from "./engine.ts";
import { provideTestPrograms } from "./test-programs.ts";

export async function prepareSandboxes() {
  const docker = await findOrStartEngine();
  await ensureToolboxImage(docker, console.error);
  await ensureDefaultImage(docker, console.error);
}

/** Side by side, since a build keeps one core busy. An image follows the one whose layers it can use again. */
async function provideTestImages(docker: Docker) {
  // This may update apt's lists, which two builds cannot do at once.
  if (process.env.AGENT_BASE_IMAGE === debianPackages) await debianSources();
  const shipped = (name: string) => ensureShippedImage(docker, name, console.error);
  await Promise.all([
    ensureToolboxImage(docker, console.error).then(() => ensurePodToolboxImage(docker, console.error)),
    ensureDefaultImage(docker, console.error).then(() => shipped("drydock/browser")),
    shipped("drydock/java"),
  ]);
}

export async function prepareTests() {
  // Tests ask no public registry on a machine that can make its own base.
  if (hasApt() && /^ID=debian$/m.test(readFileSync("/etc/os-release", "utf8"))) {
    process.env.AGENT_BASE_IMAGE ||= debianPackages;
  }
  const docker = await findOrStartEngine();
  // Tests give their processes another HOME, where the search for an engine could end differently.
  process.env.DOCKER_HOST ||= `unix://${Reflect.get(docker.modem, "socketPath")}`;
  await provideTestPrograms();
  await provideTestImages(docker);
}
