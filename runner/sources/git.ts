import { spawn } from "node:child_process";
import { pipeline, Readable } from "node:stream";
import { DrydockError } from "../../protocol/errors.ts";

export interface GitOptions {
  cwd: string;
  env: NodeJS.ProcessEnv;
  /** Settings that win over every config file. */
  config?: Record<string, string>;
  input?: string | Uint8Array | Readable;
  /** Whether an exit code other than 0 is an answer. */
  answers?: (code: number) => boolean;
  signal?: AbortSignal;
}

export class GitError extends DrydockError {
  constructor(
    command: string | undefined,
    readonly said: string,
  ) {
    super("invalid", `git ${command} failed: ${said}\nFix that and try again.`);
  }
}

/** Git reads this name as an empty file on Windows too. */
export const NOWHERE = "/dev/null";

/** Variables that carry the user's settings. Any other GIT_ one may point at the repository of a hook that ran us. */
const USER_SETTING = /^GIT_(CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+)$|EXEC_PATH$|SSH|SSL_)/;

/** For git with the user's own configuration. It takes no optional lock, asks nothing and reaches no network. */
export const userEnvironment = (): NodeJS.ProcessEnv => ({
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^GIT_/.test(name) || USER_SETTING.test(name))),
  GIT_OPTIONAL_LOCKS: "0",
  GIT_TERMINAL_PROMPT: "0",
  GIT_ALLOW_PROTOCOL: "none",
  GIT_NO_LAZY_FETCH: "1",
  LC_ALL: "C",
});

/** For git in a repository of ours, with nobody's configuration, proxy or credentials. */
export function isolatedEnvironment(gitDir: string): NodeJS.ProcessEnv {
  const { PATH, SystemRoot, GIT_EXEC_PATH, GIT_SSL_CAINFO, GIT_SSL_CAPATH } = process.env;
  return {
    ...{ PATH, SystemRoot, GIT_EXEC_PATH, GIT_SSL_CAINFO, GIT_SSL_CAPATH },
    HOME: gitDir,
    GIT_DIR: gitDir,
    GIT_CONFIG_NOSYSTEM: "1",
    GIT_TERMINAL_PROMPT: "0",
    GIT_ALLOW_PROTOCOL: "none",
  };
}

/** Git's output as it comes. It throws in place of ending if git fails, and stops git if the reader leaves. */
export async function* gitOutput(args: string[], options: GitOptions): AsyncGenerator<Buffer> {
  const { cwd, env, config = {}, input, answers, signal } = options;
  signal?.throwIfAborted();
  // A process group of its own has no terminal to prompt on, and can be stopped with its helpers.
  const detached = signal !== undefined && process.platform !== "win32";
  const settings = Object.entries(config).flatMap(([name, value]) => ["-c", `${name}=${value}`]);
  const child = spawn("git", [...settings, ...args], { cwd, env, detached, windowsHide: true });
  const ended = new Promise<number | NodeJS.ErrnoException>((resolve) => {
    child.on("error", resolve).on("close", (code) => resolve(code ?? 128));
  });
  const stop = () => {
    if (child.pid === undefined || child.exitCode !== null || child.signalCode !== null) return;
    process.kill(detached ? -child.pid : child.pid);
  };
  let said = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    said = (said + text).slice(-1000);
  });
  // If git stops reading, its exit code says why.
  if (input instanceof Readable) pipeline(input, child.stdin, () => {});
  else child.stdin.on("error", () => {}).end(input);
  signal?.addEventListener("abort", stop);
  try {
    yield* child.stdout;
    const end = await ended;
    signal?.throwIfAborted();
    if (typeof end !== "number") {
      throw new DrydockError("invalid", `Cannot run git in ${cwd} (${end.code}). Install git and put it on the PATH.`);
    }
    if (end !== 0 && !answers?.(end)) throw new GitError(args[0], said.replace(/[^\P{Cc}\n]/gu, " ").trim());
  } finally {
    signal?.removeEventListener("abort", stop);
    stop();
  }
}

export const gitStream = (args: string[], options: GitOptions) =>
  Readable.from(gitOutput(args, options), { objectMode: false });

/** All of git's output or, once it passes `maxBytes`, as much as has come. */
export async function gitBytes(args: string[], options: GitOptions & { maxBytes?: number }): Promise<Buffer> {
  const chunks = [];
  let length = 0;
  for await (const chunk of gitOutput(args, options)) {
    chunks.push(chunk);
    length += chunk.length;
    if (length > (options.maxBytes ?? Infinity)) break;
  }
  return Buffer.concat(chunks);
}

export const git = async (args: string[], options: GitOptions & { maxBytes?: number }) =>
  (await gitBytes(args, options)).toString().trimEnd();

/** Batches of NUL-ended records, one character for each byte, so that any file name survives. */
export async function* gitRecords(args: string[], options: GitOptions): AsyncGenerator<string[]> {
  let partial = "";
  for await (const chunk of gitOutput(args, options)) {
    const records = (partial + chunk.toString("latin1")).split("\0");
    partial = records.pop() ?? "";
    yield records;
  }
}

export const asRecords = (records: string[]) => Buffer.from(records.map((record) => `${record}\0`).join(""), "latin1");

export const linesOf = (text: string) => text.split("\n").filter(Boolean);
