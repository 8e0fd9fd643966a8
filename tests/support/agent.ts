import { type ChildProcess, execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { builtFile } from "../../runner/installation.ts";
import { removeResourcesOf } from "./sandbox.ts";

export const scratch = (name: string) => realpathSync(mkdtempSync(join(tmpdir(), `drydock-${name}-`)));

export function writeFiles(root: string, files: Record<string, string | Buffer>) {
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  }
}

const settings = ["-c", "gc.auto=0", "-c", "user.name=Test", "-c", "user.email=test@example.invalid"];
export const git = (cwd: string, ...args: string[]) =>
  execFileSync("git", [...settings, ...args], {
    cwd,
    encoding: "utf8",
    env: { ...process.env, GIT_CONFIG_GLOBAL: "/dev/null" },
  });

export function commitAll(root: string) {
  git(root, "init", "-q", "-b", "main");
  git(root, "add", "-A");
  git(root, "commit", "-qm", "Start");
}

/** A running `agent` command. */
export class Command {
  stdout = "";
  stderr = "";
  readonly child: ChildProcess;
  readonly exited: Promise<number | null>;

  constructor(argv: string[], { cwd, env, input }: { cwd?: string; env: NodeJS.ProcessEnv; input?: string }) {
    this.child = spawn(argv[0], argv.slice(1), { cwd, env });
    for (const name of ["stdout", "stderr"] as const) {
      this.child[name]!.setEncoding("utf8").on("data", (text) => {
        this[name] += text;
        this.child.emit("printed");
      });
    }
    this.child.stdin!.on("error", () => {}).end(input);
    this.exited = once(this.child, "close").then(([code]) => code);
  }

  /** Waits until the command has printed something that matches. */
  async printed(pattern: RegExp) {
    for (let over = false; ; ) {
      const match = pattern.exec(this.stdout) ?? pattern.exec(this.stderr);
      if (match) return match;
      if (over) throw new Error(`It ended without printing ${pattern}:\n${this.stdout}\n${this.stderr}`);
      over = await Promise.race([once(this.child, "printed").then(() => false), this.exited.then(() => true)]);
    }
  }

  async done() {
    const code = await this.exited;
    const lines = this.stdout.split("\n").filter((line) => line.startsWith('{"'));
    const events = lines.map((line) => JSON.parse(line));
    return { code, stdout: this.stdout, stderr: this.stderr, events, result: events.at(-1) };
  }

  async stop(signal: NodeJS.Signals = "SIGTERM") {
    this.child.kill(signal);
    return this.exited;
  }
}

const INHERITED = /^(PATH|DOCKER_HOST|AGENT_BASE_IMAGE|AGENT_BUILD_DIR|TMPDIR)$/;

/** One user's machine: the built command, an AGENT_HOME, and only the environment that a test names. */
export class Machine {
  readonly root = scratch("machine");
  readonly home = join(this.root, "agent");
  readonly env: NodeJS.ProcessEnv;
  program = [process.execPath, builtFile("agent.js")];
  private readonly commands: Command[] = [];

  constructor(env: NodeJS.ProcessEnv = {}) {
    const inherited = Object.entries(process.env).filter(([name]) => INHERITED.test(name));
    this.env = { ...Object.fromEntries(inherited), HOME: this.root, AGENT_HOME: this.home, ...env };
  }

  /** Writes the user's config. JSON is YAML. */
  configure(config: object) {
    writeFiles(this.home, { "config.yaml": JSON.stringify(config) });
  }

  project(files: Record<string, string | Buffer> = { "README.md": "A project.\n" }, { commit = true } = {}) {
    const root = mkdtempSync(join(this.root, "project-"));
    writeFiles(root, files);
    if (commit) commitAll(root);
    return root;
  }

  start(args: string[], { env, ...options }: { cwd?: string; env?: NodeJS.ProcessEnv; input?: string } = {}) {
    const command = new Command([...this.program, ...args], {
      cwd: this.root,
      ...options,
      env: { ...this.env, ...env },
    });
    this.commands.push(command);
    return command;
  }

  run(...args: Parameters<Machine["start"]>) {
    return this.start(...args).done();
  }

  /** Stops every process, and removes every container, volume and file. */
  async close() {
    await Promise.all(this.commands.map((command) => command.stop()));
    await this.run(["stop"]);
    await removeResourcesOf(this.home);
    rmSync(this.root, { recursive: true, force: true });
  }
}
