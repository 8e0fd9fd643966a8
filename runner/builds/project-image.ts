import { createHash } from "node:crypto";
import { posix } from "node:path";
import { DrydockError } from "../../protocol/errors.ts";
import type { EventOf } from "../../protocol/events.ts";
import { sha256Of } from "../../protocol/sha256.ts";
import { quoteWord } from "../../protocol/shell-words.ts";
import { openEgress } from "../egress/egress.ts";
import { inTurn } from "../in-turn.ts";
import { authoritiesOf } from "../jobs/authorities.ts";
import type { EnvironmentParts } from "../jobs/environment.ts";
import { allowedDigest, isVetted } from "../jobs/pin-image.ts";
import { imageCommand } from "../permissions/project-commands.ts";
import type { Builder, Plan } from "./builder.ts";
import { withPackageTools } from "./client-settings.ts";
import { openContext } from "./context.ts";
import { readDevcontainer } from "./devcontainer.ts";
import { type Dockerfile, parseDockerfile, readInstruction } from "./dockerfile.ts";
import { planBuild } from "./plan.ts";
import { type inFull, insideProject, type Recipe } from "./recipe.ts";
import type { SnapshotFiles } from "./snapshot-files.ts";

const NAMED_KEYS = 30;

/** Labels are left out: they hold line numbers, which a new comment would change. */
function keyOf(project: string, plan: Plan): string {
  const hash = createHash("sha256").update(project);
  for (const { steps, ...stage } of plan) {
    for (const part of [stage, ...steps]) hash.update(JSON.stringify({ ...part, label: undefined }));
  }
  return hash.digest("hex");
}

/** A plan's commands as one script, for the permission rules and for whoever is asked. */
function scriptOf(plan: Plan): string {
  const runs = plan.flatMap(({ steps }) => steps.filter((step) => step.kind === "run"));
  return runs.map(({ command }) => command.map(quoteWord).join(" ")).join("\n");
}

/** On a user's own machine, trust in a `build` covers the images that it starts from. */
export const trustsBases = ({ runner, journal }: EnvironmentParts) =>
  runner.local && journal.state.trust.covers("build");

/** Finds or makes the image that a project's `build` describes. */
export class ProjectImage {
  private readonly bases = new Map<string, string>();
  private readonly file: string;

  constructor(
    private readonly parts: EnvironmentParts,
    private readonly files: SnapshotFiles,
    private readonly builder: Builder,
    private readonly settings: ReturnType<typeof inFull>,
  ) {
    this.file = insideProject(".", settings.file);
  }

  async provide(): Promise<EventOf<"image_pinned"> | undefined> {
    const { job, runner, signal } = this.parts;
    const recipe = await this.recipe();
    if (recipe.ignored.length > 0) {
      const keys = recipe.ignored.slice(0, NAMED_KEYS).map((key) => key.slice(0, 50).toWellFormed());
      this.report(`These keys of ${this.file} are ignored: ${keys.join(", ")}`);
    }
    const pinned = (digest: string): EventOf<"image_pinned"> => {
      const bases = [...this.bases].map(([image, digest]) => ({ image, digest }));
      return { type: "image_pinned", image: this.file, digest, built: { bases, setup: recipe.setup } };
    };
    const { source, env } = recipe;
    if ("image" in source && Object.keys(env).length === 0) {
      const digest = await this.base(source.image);
      return (await this.mayRun([])) ? pinned(digest) : undefined;
    }

    const plan = await this.plan(recipe);
    // One user's own machine has one project, so there each directory or URL counts as one.
    const project = sha256Of(`${runner.local} ${runner.local ? job.volume_key : job.project}`);
    const key = keyOf(project, plan);
    const found = await this.builder.find(key);
    if (found) return pinned(found);
    if (!(await this.mayRun(plan))) return undefined;
    const make = async () => (await this.builder.find(key)) ?? this.build(plan, project, key);
    return pinned(await inTurn(key, signal, make));
  }

  private async read(path: string): Promise<string> {
    const text = await this.files.text(path);
    if (text !== undefined) return text;
    throw new DrydockError(
      "invalid",
      `The build needs ${path}, which is not among the project's files. Check the path, and that git does not ignore it.`,
    );
  }

  private async recipe(): Promise<Recipe> {
    const { file } = this;
    const { context, args, target } = this.settings;
    const own = { dockerfile: file, context: posix.dirname(file), args: {}, target: undefined };
    const recipe: Recipe = file.endsWith(".json")
      ? readDevcontainer(await this.read(file), file)
      : { source: own, env: {}, setup: undefined, ignored: [] };
    const { source } = recipe;
    if ("image" in source) return recipe;
    const folder = context ? insideProject(".", context) : source.context;
    return {
      ...recipe,
      source: { ...source, context: folder, args: { ...source.args, ...args }, target: target ?? source.target },
    };
  }

  private async plan({ source, env }: Recipe): Promise<Plan> {
    const { file, files, builder } = this;
    const {
      dockerfile: path,
      context: folder,
      args,
      target,
    } = "image" in source ? { dockerfile: file, context: ".", args: {}, target: undefined } : source;
    const [dockerfile, context, architecture] = await Promise.all([
      "image" in source
        ? ({ escape: "\\", instructions: [readInstruction(`FROM ${source.image}`, file)] } satisfies Dockerfile)
        : this.read(path).then((text) => parseDockerfile(text, path)),
      openContext(files, folder, path),
      builder.architecture(),
    ]);
    const resolve = async (image: string) => {
      const digest = await this.base(image);
      return { digest, settings: await builder.settingsOf(digest) };
    };
    return planBuild({ dockerfile, args, target, env, architecture, context, resolve });
  }

  /** A base or a COPY brings programs too, so a build with no step to run is judged all the same. */
  private async mayRun(plan: Plan): Promise<boolean> {
    const { job, journal, projectGate } = this.parts;
    const bases = [...this.bases.keys()].filter((image) => !isVetted(job, image));
    const images = plan.length > 0 ? [this.file, ...bases] : bases;
    const script = [...images.map(imageCommand), scriptOf(plan)].join("\n").trim();
    const refusal = script && (await projectGate("build", script));
    if (!refusal) return true;
    const text = `The project's image was not built, so this session keeps the default one. A new session tries again. ${refusal}`;
    journal.emit({ type: "notice", text });
    return false;
  }

  private async base(image: string): Promise<string> {
    const digest =
      this.bases.get(image) ?? (await allowedDigest(this.parts, image, undefined, trustsBases(this.parts)));
    this.bases.set(image, digest);
    return digest;
  }

  /** The build has a proxy of its own, which is given no secret. */
  private async build(plan: Plan, project: string, key: string): Promise<string> {
    const { job, runner, journal, approve, signal } = this.parts;
    this.report(`Building the image from ${this.file}`);
    const registries = job.policy.egress.registries.map((registry) => ({ ...registry, secret: undefined }));
    const policy = { ...job.policy.egress, credentials: [], forwards: [], registries };
    const emit = journal.emit.bind(journal);
    const egress = await openEgress({
      policy,
      secrets: {},
      approve,
      emit,
      ...runner.network,
      extraCa: authoritiesOf(job, runner),
    });
    try {
      return await this.builder.build({
        plan,
        project,
        key,
        readBlobs: (ids) => this.files.readBlobs(ids),
        egress: { ...egress, ...withPackageTools(egress) },
        limits: job.sandbox,
        onProgress: (text) => this.report(text),
        signal,
      });
    } finally {
      await egress.close();
    }
  }

  private report(text: string): void {
    this.parts.journal.emit({ type: "progress", text });
  }
}
