import { posix } from "node:path";
import { finished } from "node:stream/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type Docker from "dockerode";
import { MiB } from "../../../protocol/limits.ts";
import { statusOf } from "../../engine/failures.ts";
import { attach, demultiplexer } from "../../sandbox/docker/attach.ts";
import { confinedOptions, environmentOf, type Surroundings, scratch } from "../../sandbox/docker/hardening.ts";
import { commandFor, Toolbox, type ToolboxSettings } from "../../sandbox/toolbox.ts";
import { sandboxPaths } from "../../toolbox/operation.ts";
import type { BuildRequest, RunStep } from "../builder.ts";

/** What a package manager needs of root. */
const CAPABILITIES = ["CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "SETFCAP", "SETGID", "SETUID"];
/** An engine does not announce a layer's size. */
const MEASURE_MS = 5000;

export const asList = (env: Record<string, string>) => Object.entries(env).map(([name, value]) => `${name}=${value}`);

/** A sandbox's container, except that its root can be written and is kept. */
export function stageOptions({ limits, egress }: BuildRequest, toolbox: ToolboxSettings, around: Surroundings) {
  const confined = confinedOptions(limits, [], commandFor(toolbox), around);
  const { "/tmp": _tmp, ...imageVolumes } = confined.HostConfig?.Tmpfs ?? {};
  // The proxy's settings and authority are held in memory, which a commit leaves out.
  const folders = Object.keys(egress.files).map((path) =>
    path.startsWith("/tmp/") ? posix.dirname(path) : sandboxPaths.volume,
  );
  const inMemory = [sandboxPaths.volume, ...folders].map((path) => [path, scratch(limits.memory_mib / 4)]);
  return {
    ...confined,
    // A commit keeps the container's variables, so this only unsets the image's for the toolbox.
    Env: Object.keys(environmentOf(around.image)),
    HostConfig: {
      ...confined.HostConfig,
      AutoRemove: false,
      ReadonlyRootfs: false,
      CapAdd: CAPABILITIES,
      // Any step may run as root, so sudo gains it nothing.
      SecurityOpt: [],
      Tmpfs: { ...imageVolumes, ...Object.fromEntries(inMemory) },
    },
  } satisfies Docker.ContainerCreateOptions;
}

/** The container of one stage. It runs only during a RUN step, so nothing races the engine while that copies files. */
export class StageContainer {
  constructor(
    readonly container: Docker.Container,
    private readonly request: BuildRequest,
    private readonly toolbox: ToolboxSettings,
    /** What is left of the disk limit after the earlier stages. */
    private readonly roomBytes: number,
  ) {}

  /** What the steps have written so far. */
  async measure(): Promise<number> {
    const { SizeRw = 0 } = (await this.container.inspect({ size: true } as object)) as { SizeRw?: number };
    if (SizeRw <= this.roomBytes) return SizeRw;
    throw new Error(`it wrote more than ${this.request.limits.disk_mib} MiB, the limit that sandbox.disk_mib sets`);
  }

  async run(step: RunStep, onOutput: (bytes: Buffer) => void): Promise<void> {
    const { egress, limits } = this.request;
    const over = new AbortController();
    const signal = AbortSignal.any([this.request.signal, over.signal]);
    const spec = { digest: "the build's base", limits, volume: "" };
    const toolbox = await Toolbox.start({ start: () => this.start() }, spec, this.toolbox, signal);
    const watching = this.watchDisk(signal).catch((error) => over.abort(error));
    try {
      await toolbox.begin({ env: {}, files: egress.files, onProxyConnection: egress.accept });
      const exec = await this.container.exec({
        Cmd: step.command,
        Env: asList({ ...step.env, ...egress.env }),
        User: step.user,
        WorkingDir: step.cwd,
        AttachStdout: true,
        AttachStderr: true,
      });
      let printed = 0;
      const output = await exec.start({});
      const take = demultiplexer((_stream, bytes) => {
        printed += bytes.length;
        if (printed <= limits.output_mib * MiB) onOutput(bytes);
        else
          over.abort(
            new Error(`it printed more than ${limits.output_mib} MiB, the limit that sandbox.output_mib sets`),
          );
      });
      await finished(output.on("data", take), { signal, writable: false }).catch((error) => {
        output.destroy();
        throw signal.reason ?? error;
      });
      const { ExitCode } = await exec.inspect();
      const killed = ExitCode === 137 ? `, as when it needs more than ${limits.memory_mib} MiB of memory` : "";
      if (ExitCode !== 0) throw new Error(`it exited with code ${ExitCode}${killed}`);
    } finally {
      over.abort();
      await toolbox.remove();
      await watching;
    }
  }

  private async watchDisk(signal: AbortSignal): Promise<never> {
    for (;;) {
      await sleep(MEASURE_MS, undefined, { signal });
      await this.measure();
    }
  }

  private async start() {
    const streams = await attach(this.container);
    await this.container.start();
    return { ...streams, imageEnv: {}, remove: () => this.stop() };
  }

  private async stop(): Promise<void> {
    // 409: it has stopped by itself.
    await this.container.kill().catch((error) => statusOf(error) === 409 || Promise.reject(error));
    await this.container.wait();
  }
}
