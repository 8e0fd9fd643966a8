import { setFlagsFromString } from "node:v8";

type Execve = (file: string, args: string[], env: NodeJS.ProcessEnv) => never;

const YOUNG_LIMIT = "--max-semi-space-size";

/**
 * Keeps a server's memory near what it uses. Left alone, V8 lets garbage grow to four times the live heap, and on
 * Node 24 takes 128 MiB more for new objects. The second can only be limited at a process's start, so this replaces
 * the process with itself, under the same id: call it before anything is opened. Node 20 can't, and has that limit already.
 */
export function limitHeapGrowth(): void {
  const { execPath, execArgv, argv, env, platform } = process;
  const execve: Execve | undefined = Reflect.get(process, "execve");
  const chosen = [...execArgv, env.NODE_OPTIONS ?? ""].some((flags) =>
    flags.replaceAll("_", "-").includes(YOUNG_LIMIT),
  );
  if (!chosen && platform !== "win32") {
    execve?.(execPath, [execPath, `${YOUNG_LIMIT}=16`, ...execArgv, ...argv.slice(1)], env);
  }
  setFlagsFromString("--heap-growing-percent=50");
}
