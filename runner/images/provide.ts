import { readdirSync, readFileSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import type Docker from "dockerode";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { engineMessages, type OnProgress, printableLine, throttled } from "../engine/progress.ts";
import { pullImage } from "../engine/pull.ts";
import { shippedFile } from "../installation.ts";
import { type Base, baseIdentity, ensureBase } from "./base.ts";
import { shippedName } from "./shipped.ts";
import { ensureImage, findImage, imageId, type Recipe } from "./store.ts";

/** The id of the image that holds the toolbox's runtime under /.drydock, built on first use. */
export const ensureToolboxImage = (docker: Docker, onProgress: OnProgress) => provide(docker, "toolbox", onProgress);

/** The same with the launcher that a pod needs, which takes a compiler to build. */
export const ensurePodToolboxImage = (docker: Docker, onProgress: OnProgress) =>
  ensureImage(docker, recipeOf(docker, "toolbox", true), onProgress);

/** The id of the image for sessions that name none, built on first use. */
export const ensureDefaultImage = (docker: Docker, onProgress: OnProgress) => provide(docker, "sandbox", onProgress);

/** Undefined if it has not been built. */
export function findToolboxImage(docker: Docker) {
  const published = publishedAs("toolbox");
  return published ? imageId(docker, published) : findImage(docker, recipeOf(docker, "toolbox"));
}

/** What the operator gives in place of a build. */
const publishedAs = (name: string) =>
  ({ toolbox: process.env.AGENT_TOOLBOX_IMAGE, sandbox: process.env.AGENT_SANDBOX_IMAGE })[name]?.trim();

async function provide(docker: Docker, name: string, onProgress: OnProgress): Promise<string> {
  const published = publishedAs(name);
  if (!published) return ensureImage(docker, recipeOf(docker, name), onProgress);
  if (!(await imageId(docker, published))) await pullImage(docker, published, onProgress, undefined, true);
  return (await docker.getImage(published).inspect()).Id;
}

/** The id of the image that Drydock ships under this name, built on first use. No registry is asked for these names. */
export function ensureShippedImage(docker: Docker, reference: string, onProgress: OnProgress) {
  const name = shippedName(reference);
  return name === undefined ? undefined : provide(docker, name, onProgress);
}

const filesOf = (name: string) =>
  ["install-packages.sh", ...readdirSync(shippedFile("images", name)).map((file) => `${name}/${file}`)].sort();

function recipeOf(docker: Docker, name: string, forPods = false): Recipe {
  const target = name === "toolbox" && !forPods ? "runtime" : undefined;
  const layers = name === "java" || name === "browser" ? ["sandbox", name] : [name];
  const contents = layers.flatMap(filesOf).map((file) => readFileSync(shippedFile("images", file), "utf8"));
  return {
    repository: `drydock/${name}`,
    inputs: [baseIdentity(), ...contents, ...(target ? [target] : [])],
    async make(tag, report) {
      // Adding Chromium to the default image is much quicker than making a base that holds it.
      let base = await ensureBase(docker, report, name === "browser" ? ["sandbox"] : layers);
      for (const layer of layers) {
        report(`Building the ${layer} image (first use only)`);
        const build = (context: string | undefined, files: string[]) =>
          buildImage(docker, { name: layer, files, tag, base, context, target }, report);
        if (layer !== "browser" || !base.complete) await build(undefined, filesOf(layer));
        else await (await import("./offline-context.ts")).withOfflineContext(docker, { name, image: tag }, build);
        base = { ...base, id: tag };
      }
    },
  };
}

interface Build {
  name: string;
  files: string[];
  tag: string;
  base: Base;
  /** The folder that holds `files`, if it is not images/. */
  context?: string;
  /** The stage to end with, if it is not the last. */
  target?: string;
  args?: Record<string, string>;
  labels?: Record<string, string>;
}

const proxySettings = () => Object.entries(process.env).filter(([name]) => /^(https?|no)_proxy$/i.test(name));

export async function buildImage(docker: Docker, build: Build, onProgress: OnProgress) {
  const { name, files, tag, base, context = shippedFile("images"), target, args, labels } = build;
  const building = `Building the ${name} image`;
  const report = throttled(onProgress);
  let output = "";
  try {
    const stream = await docker.buildImage(
      { context, src: files },
      {
        t: tag,
        dockerfile: `${name}/Dockerfile`,
        buildargs: { ...Object.fromEntries(proxySettings()), ...args, BASE_IMAGE: base.id },
        ...(target && { target }),
        ...(labels && { labels }),
        // An engine may have no bridge, so a build that installs packages borrows the host's network.
        networkmode: base.complete ? "none" : "host",
        forcerm: true,
      },
    );
    for await (const message of engineMessages(stream)) {
      const text = printableLine(stripVTControlCharacters(message.stream ?? ""));
      if (!text || /^(--->|Removing intermediate)/.test(text)) continue;
      output = `${output}\n${text}`.slice(-1500);
      report(`${building}: ${text.slice(0, 100)}`);
    }
  } catch (cause) {
    throw new DrydockError(
      "unavailable",
      `The ${name} image could not be built: ${printableLine(messageOf(cause))}. It needs disk space, a Debian base with ` +
        `Node 20.19 or later (AGENT_BASE_IMAGE), and a way to that base's package mirror. The build ended with:\n${output.trim()}`,
      { cause },
    );
  }
}
