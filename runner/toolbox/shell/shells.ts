import { codeOf } from "../../../protocol/errors.ts";
import { MiB } from "../../../protocol/limits.ts";
import type { SandboxLimits } from "../../../protocol/settings.ts";
import { sandboxPaths } from "../operation.ts";
import { Command, type StopReason } from "./command.ts";
import { commandEnvironment } from "./environment.ts";
import { findShell, Launcher, type Shell } from "./launcher.ts";
import { signalFamily } from "./processes.ts";
import { Warden, type Watched } from "./warden.ts";

/** Starting a shell blocks the toolbox for a moment, so the reply that is due goes first. */
const STANDBY_DELAY_MS = 1;
const RETRIES_WHEN_FULL = 5;

export interface CommandRequest {
  command: string;
  cwd: string;
  timeoutSeconds: number | null;
}

/** Starts the commands of one container. The shell for the next command is started ahead of it. */
class Shells {
  readonly #launcher: Launcher;
  readonly #warden: Warden;
  #standby: Promise<Shell | undefined> | undefined;
  #standbyTimer: NodeJS.Timeout | undefined;

  constructor(
    private readonly program: string,
    private env: Record<string, string>,
    private readonly limits: SandboxLimits,
  ) {
    this.#launcher = new Launcher(program, limits.disk_mib * MiB);
    this.#warden = new Warden(limits);
  }

  /** Runs one empty command, which proves the shell and pays what only a first command costs. */
  async rehearse(): Promise<boolean> {
    const shell = await this.#launcher.start(this.env, false);
    shell.output.resume();
    shell.run(":", "/");
    return (await shell.exited).code === 0;
  }

  get searchPath(): string {
    return this.env.PATH ?? "";
  }

  begin(env: Record<string, string>): void {
    this.env = { ...this.env, ...env };
    this.#scheduleStandby();
  }

  async start({ command: text, cwd, timeoutSeconds }: CommandRequest, withInput: boolean): Promise<Command> {
    const shell = (withInput ? undefined : await this.#takeStandby()) ?? (await this.#launch(withInput));
    shell.run(text, cwd);
    const limitOf: Record<StopReason, number | null> = {
      timeout: timeoutSeconds,
      killed: null,
      output: this.limits.output_mib,
      processes: this.limits.processes,
      memory: this.limits.memory_mib,
      disk: this.limits.disk_mib,
    };
    const command: Command = new Command(shell, text, {
      outputFolder: `${sandboxPaths.state}/output`,
      maxOutputBytes: this.limits.output_mib * MiB,
      limitOf: (reason) => limitOf[reason],
      beforeEnd: (exit) => this.#warden.checkAtEnd(command, exit),
    });
    this.#warden.watch(command);
    const deadline = timeoutSeconds
      ? setTimeout(() => command.stopGently("timeout"), timeoutSeconds * 1000)
      : undefined;
    command.once("end", () => {
      clearTimeout(deadline);
      this.#scheduleStandby();
    });
    return command;
  }

  /** For a person: held to the sandbox's limits like a command, but its output is neither kept nor counted. */
  async startInteractive(text: string, cwd: string, env: Record<string, string>, errorsApart = false): Promise<Shell> {
    const shell = await this.#launcher.start({ ...this.env, SHELL: this.program, ...env }, true, errorsApart);
    shell.run(text, cwd);
    const watched: Watched = { shell, ending: null, witnessed: null, stop: () => signalFamily(shell, "SIGKILL") };
    shell.exited.then((exit) => {
      watched.ending = { ...exit, stopped: null, limit: null };
    });
    this.#warden.watch(watched);
    return shell;
  }

  async #takeStandby(): Promise<Shell | undefined> {
    clearTimeout(this.#standbyTimer);
    const standby = this.#standby;
    this.#standby = undefined;
    const shell = await standby;
    if (shell?.alive) return shell;
    shell?.output.destroy();
    return undefined;
  }

  #scheduleStandby(): void {
    clearTimeout(this.#standbyTimer);
    this.#standbyTimer = setTimeout(() => {
      this.#standby ??= this.#launcher.start(this.env, false).catch(() => undefined);
    }, STANDBY_DELAY_MS);
  }

  async #launch(withInput: boolean): Promise<Shell> {
    for (let attempt = 1; ; attempt++) {
      try {
        return await this.#launcher.start(this.env, withInput);
      } catch (error) {
        if (codeOf(error) !== "EAGAIN" || attempt > RETRIES_WHEN_FULL) throw error;
        this.#warden.makeRoom();
        // A killed process keeps its place in the table until init has reaped it.
        await new Promise((resolve) => setTimeout(resolve, attempt * 50));
      }
    }
  }
}

let prepared: Shells | undefined;

/** False if the image has no shell that works. */
export async function prepareShells(imageEnv: Record<string, string>, limits: SandboxLimits): Promise<boolean> {
  const env = commandEnvironment(imageEnv);
  const program = findShell(env.PATH);
  if (!program) return false;
  prepared = new Shells(program, env, limits);
  return prepared.rehearse();
}

export function shells(): Shells {
  if (!prepared) throw new Error("The toolbox was asked for a command before it was prepared.");
  return prepared;
}
