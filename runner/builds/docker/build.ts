import { stripVTControlCharacters } from "node:util";
import type Docker from "dockerode";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import { MiB } from "../../../protocol/limits.ts";
import { printableLine, throttled } from "../../engine/progress.ts";
import type { Surroundings } from "../../sandbox/docker/hardening.ts";
import { putFiles, removeContainer } from "../../sandbox/docker/resources.ts";
import type { ToolboxSettings } from "../../sandbox/toolbox.ts";
import type { BuildRequest, CopyStep, Origin, Stage } from "../builder.ts";
import type { BuiltImages } from "./built-images.ts";
import { copyInto } from "./copy.ts";
import { contextEntries, imageEntries, statIn } from "./entries.ts";
import { asList, StageContainer, stageOptions } from "./stage-container.ts";

const KEPT_OUTPUT_BYTES = 3000;
const SHOWN_LINES = 20;

export interface Workshop {
  docker: Docker;
  images: BuiltImages;
  toolbox: ToolboxSettings;
  surroundings: Omit<Surroundings, "image">;
}

const linesOf = (output: Buffer) =>
  stripVTControlCharacters(output.toString())
    .split(/[\r\n]/)
    .map(printableLine)
    .filter(Boolean);

/**
 * Carries out a plan with plain containers. The engine's own builder is never shown the Dockerfile, so nothing in that
 * can make it fetch, mount or reuse anything.
 */
export class Build {
  private readonly stages: string[] = [];
  private written = 0;
  private stepsDone = 0;

  constructor(
    private readonly workshop: Workshop,
    private readonly request: BuildRequest,
  ) {}

  async run(): Promise<string> {
    const { images } = this.workshop;
    const { plan, key, project } = this.request;
    let kept: string | undefined;
    try {
      for (const stage of plan) this.stages.unshift(await this.buildStage(stage));
      kept = await images.keep(this.imageOf(plan.length - 1), key, project);
      return kept;
    } finally {
      for (const id of this.stages) if (id !== kept) await images.remove(id).catch(() => {});
    }
  }

  private imageOf(origin: Origin): string {
    return typeof origin === "string" ? origin : (this.stages.at(-1 - origin) ?? "");
  }

  private async withContainer<Result>(
    origin: Origin,
    use: (container: Docker.Container, image: Docker.ImageInspectInfo) => Promise<Result>,
  ): Promise<Result> {
    const { docker, toolbox, surroundings } = this.workshop;
    const image = await docker.getImage(this.imageOf(origin)).inspect();
    const container = await docker.createContainer(stageOptions(this.request, toolbox, { ...surroundings, image }));
    return use(container, image).finally(() => removeContainer(container));
  }

  private buildStage({ origin, steps, env, user, cwd }: Stage): Promise<string> {
    const { request, workshop } = this;
    return this.withContainer(origin, async (container, base) => {
      const stage = new StageContainer(
        container,
        request,
        workshop.toolbox,
        request.limits.disk_mib * MiB - this.written,
      );
      // Left to the mounts below it, a missing /tmp would be made for root alone.
      if (!(await statIn(container, "/tmp")))
        await putFiles(container, "/", [[{ name: "tmp", type: "directory", mode: 0o1777 }]]);
      let bytes = 0;
      for (const step of steps) bytes = await this.take(step, stage);
      this.written += bytes;
      request.signal.throwIfAborted();
      const Labels = workshop.images.labelsFor(request.project, bytes, base);
      const settings = { Env: asList(env), User: user, WorkingDir: cwd, Entrypoint: [], Cmd: ["sh"], Labels };
      const { Id } = await container.commit({ _query: { container: container.id }, _body: settings });
      return Id;
    });
  }

  /** Gives the stage's size after the step. */
  private async take(step: Stage["steps"][number], stage: StageContainer): Promise<number> {
    const { plan, egress, onProgress, signal } = this.request;
    onProgress(`Step ${++this.stepsDone}/${plan.flatMap(({ steps }) => steps).length}: ${step.label}`);
    let output = Buffer.alloc(0);
    const report = throttled(() => onProgress(`    ${linesOf(output).at(-1)?.slice(0, 160).toWellFormed() ?? ""}`));
    try {
      signal.throwIfAborted();
      if (step.kind === "copy") await this.copy(step, stage.container);
      else {
        await stage.run(step, (bytes) => {
          output = Buffer.concat([output, bytes]).subarray(-KEPT_OUTPUT_BYTES);
          report("");
        });
      }
      return await stage.measure();
    } catch (cause) {
      const ending = linesOf(output).slice(-SHOWN_LINES);
      const message = [
        `The build failed at ${step.label}: ${printableLine(messageOf(signal.reason ?? cause)).replace(/\.$/, "")}.`,
        ...(ending.length > 0 ? ["Its output ended with:", ...ending.map((line) => `    ${line}`)] : []),
        ...egress.takeRefusals(),
        "Correct the step, or start a session with --image to work without the build.",
      ];
      throw new DrydockError("invalid", message.join("\n"), { cause });
    }
  }

  private copy(step: CopyStep, container: Docker.Container): Promise<void> {
    const { from } = step;
    const { readBlobs, signal } = this.request;
    if ("files" in from) return copyInto(container, step, contextEntries(from.files, readBlobs), signal);
    return this.withContainer(from.origin, (other) =>
      copyInto(container, step, imageEntries(other, from.sources), signal),
    );
  }
}
