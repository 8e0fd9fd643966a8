import type { Duplex } from "node:stream";
import { z } from "zod";
import { DrydockError } from "../../protocol/errors.ts";
import { call } from "../pipe/call.ts";
import { Violation } from "../pipe/frames.ts";
import { Pipe } from "../pipe/pipe.ts";
import { portLabel, portOf } from "../pipe/ports.ts";
import { sandboxPaths } from "../toolbox/operation.ts";
import type { Backend, Container, ContainerSpec, ServiceSpec } from "./backend.ts";
import { type Listeners, PROXY_PORT, type Sandbox, type SandboxRequest, type ServiceBox } from "./sandbox.ts";

/** Reads the toolbox script from standard input and runs it, so that a runner and its toolbox never differ. */
const bootstrap = (size: number) => `
  const script = Buffer.alloc(${size});
  for (let at = 0; at < script.length; ) at += fs.readSync(0, script, at, script.length - at) || process.exit(1);
  new Function("require", "module", "exports", script.toString())(require, module, exports);`;

export const commandFor = ({ script }: ToolboxSettings) => [
  `${sandboxPaths.toolbox}/bin/node`,
  "--v8-pool-size=1",
  "-e",
  bootstrap(script.length),
];

/** Connections leave this many of the runner's channels to calls. */
const KEPT_FOR_CALLS = 48;

/** Silence is counted in ticks and not by the clock, so a laptop that wakes up blames nobody. */
const SILENT_TICKS = 6;

class Frozen extends Error {}

export class DiedStarting extends DrydockError {}

export interface ToolboxSettings {
  script: Buffer;
  /** How long a toolbox may say nothing while a call waits. */
  patienceMs: number;
}

/** The runner's end of one container. */
export class Toolbox {
  /** Why it is gone, in words for the model. Undefined while it lives. */
  fate: string | undefined;
  readonly #pipe: Pipe;
  readonly #watchdog: NodeJS.Timeout;
  readonly #listeners: Listeners = new Map([[PROXY_PORT, (connection) => connection.destroy()]]);
  #removal: Promise<void> | undefined;
  #calls = 0;

  static async start(
    backend: Pick<Backend, "start">,
    spec: ContainerSpec,
    settings: ToolboxSettings,
    signal: AbortSignal,
  ) {
    const container = await backend.start(spec, commandFor(settings), signal);
    const toolbox = new Toolbox(container, settings);
    try {
      const input = { imageEnv: container.imageEnv, limits: spec.limits };
      if ((await toolbox.call("prepare", input, z.object({ hasShell: z.boolean() }))).hasShell) return toolbox;
    } catch (cause) {
      await toolbox.remove();
      const said = JSON.stringify(container.stderr().trim() || (cause as Error).message);
      const next = "Check that the image is for this machine's architecture and that the limits are not too low.";
      throw new DiedStarting("invalid", `The sandbox did not start in ${spec.digest}: ${said}. ${next}`, { cause });
    }
    await toolbox.remove();
    throw new DrydockError(
      "invalid",
      `The image ${spec.digest} has no shell to run commands with. Choose an image that has bash or sh.`,
    );
  }

  static async forService(
    backend: Backend,
    spec: ServiceSpec,
    settings: ToolboxSettings,
    signal: AbortSignal,
  ): Promise<ServiceBox> {
    const container = await backend.startService(spec, commandFor(settings), signal);
    const { program, imageEnv, stderr } = container;
    return { toolbox: new Toolbox(container, settings), program, imageEnv, stderr };
  }

  private constructor(
    private readonly container: Container,
    { script, patienceMs }: ToolboxSettings,
  ) {
    container.stdin.write(script);
    this.#pipe = new Pipe({
      input: container.stdout,
      output: container.stdin,
      side: "runner",
      onChannel: (channel, label) => {
        const listener = this.#listeners.get(portOf(label) ?? 0);
        if (!listener) throw new Violation("a channel that is not for a port it listens on");
        listener(channel);
      },
      onClose: (reason) => {
        if (reason instanceof Violation) this.fate = `its toolbox broke the protocol by sending ${reason.message}`;
        else if (reason instanceof Frozen) this.fate = "its toolbox stopped answering";
        else this.fate = "its toolbox process was killed or ran out of memory";
        clearInterval(this.#watchdog);
        // Whoever owns this toolbox asks for the removal too, and hears of a failure then.
        this.#removeContainer().catch(() => {});
      },
    });
    let heard = 0;
    let silentTicks = 0;
    this.#watchdog = setInterval(() => {
      silentTicks = this.#calls > 0 && heard === this.#pipe.bytesReceived ? silentTicks + 1 : 0;
      heard = this.#pipe.bytesReceived;
      if (silentTicks === 1) this.call("ping", undefined, z.void()).catch(() => {});
      if (silentTicks === SILENT_TICKS) this.#pipe.close(new Frozen());
    }, patienceMs / SILENT_TICKS).unref();
  }

  get volumeId(): string | undefined {
    return this.container.volumeId;
  }

  async begin({
    env,
    files,
    onProxyConnection,
    listeners = new Map(),
  }: Pick<SandboxRequest, "env" | "files" | "onProxyConnection" | "listeners">): Promise<void> {
    this.#listeners.set(PROXY_PORT, onProxyConnection);
    for (const [port, listener] of listeners) this.#listeners.set(port, listener);
    if (listeners.size > 0) await this.call("listen", { ports: [...listeners.keys()] }, z.void());
    const encoded = Object.entries(files).map(([path, content]) => [path, Buffer.from(content).toString("base64")]);
    await this.call("begin", { env, files: Object.fromEntries(encoded) }, z.void());
  }

  survey(): Promise<void> {
    return this.call("surveyWorkspace", undefined, z.void());
  }

  /** A connection to a port of the container's loopback. It fails with an error if nothing listens there. */
  dial(port: number): Duplex {
    if (this.#pipe.room <= KEPT_FOR_CALLS) throw new Error("Too many connections are open. Close some and try again.");
    return this.#pipe.open(portLabel(port));
  }

  readonly call: Sandbox["call"] = async (name, input, schema, options = {}) => {
    this.#calls++;
    try {
      const result = schema.safeParse(await call(this.#pipe, { name, input }, options));
      if (result.success) return result.data;
      const violation = new Violation(`a malformed result of ${name}`, { cause: result.error });
      this.#pipe.close(violation);
      throw violation;
    } finally {
      this.#calls--;
    }
  };

  /** Resolves once none of its processes is left. After a failure it can be asked again. */
  remove(): Promise<void> {
    this.#pipe.close(new Error("The sandbox was closed."));
    return this.#removeContainer();
  }

  #removeContainer(): Promise<void> {
    this.#removal ??= this.container.remove().catch((error) => {
      this.#removal = undefined;
      throw error;
    });
    return this.#removal;
  }
}
