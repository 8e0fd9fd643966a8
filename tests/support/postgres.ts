import { execFile, execFileSync } from "node:child_process";
import { hash, randomUUID } from "node:crypto";
import { chownSync, existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { shippedFile } from "../../runner/installation.ts";
import { extendPath, findProgram } from "../../scripts/setup/path.ts";
import { available } from "./programs.ts";
import { freePort, type ServerProcess, startProcess } from "./server-process.ts";

const run = promisify(execFile);
const NEW_DATA = ["--pgdata=data", "--no-sync"];
const DEBIAN = "/usr/lib/postgresql";
if (existsSync(DEBIAN)) extendPath(...readdirSync(DEBIAN).map((version) => join(DEBIAN, version, "bin")));

export const hasPostgres = available("initdb");

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;

/** PostgreSQL refuses to run as root. */
function account(): { uid?: number; gid?: number } {
  if (process.getuid?.() !== 0) return {};
  const id = (flag: string) => Number(execFileSync("id", [flag, "nobody"], { encoding: "utf8" }));
  return { uid: id("-u"), gid: id("-g") };
}

export async function query(url: string, text: string): Promise<any[]> {
  const client = new pg.Client(url);
  await client.connect();
  return (await client.query(text).finally(() => client.end())).rows;
}

/** A server of its own on a loopback port. `settings` are more parameters, such as `max_connections=20`. */
export function startPostgres(settings: string[] = []) {
  return startServer(settings, initialise);
}

/** A copy of the server on this port, which streams from it through the same port until it is promoted. */
export function startStandby(port: number) {
  const source = ["--host=127.0.0.1", `--port=${port}`, "--username=drydock"];
  const args = [...NEW_DATA, ...source, "--write-recovery-conf", "--checkpoint=fast"];
  return startServer([], (options) => run("pg_basebackup", args, options));
}

/** Unpacking what initdb once made is much quicker than running it again. */
async function initialise(options: { cwd: string }) {
  const args = [...NEW_DATA, "--username=drydock", "--auth=trust", "--encoding=UTF8"];
  const inputs = [args, statSync(findProgram("initdb")!).ctimeMs, process.getuid?.()];
  const archive = shippedFile(".cache", `initdb-${hash("sha1", JSON.stringify(inputs))}.tar`);
  if (existsSync(archive)) return run("tar", ["-xf", archive, "-C", options.cwd]);
  await run("initdb", args, options);
  const draft = `${archive}.${randomUUID()}`;
  mkdirSync(dirname(archive), { recursive: true });
  await run("tar", ["-cf", draft, "-C", options.cwd, "data"]);
  renameSync(draft, archive);
}

async function startServer(settings: string[], create: (options: { cwd: string }) => Promise<unknown>) {
  const folder = mkdtempSync(join(tmpdir(), "drydock-postgres-"));
  const options = { ...account(), cwd: folder, env: { PATH: process.env.PATH, LC_ALL: "C" } };
  if (options.uid) chownSync(folder, options.uid, options.gid!);
  await create(options);

  const port = await freePort();
  const parameters = [`port=${port}`, "listen_addresses=127.0.0.1", "unix_socket_directories=", ...settings];
  const args = ["-D", "data", ...parameters.flatMap((parameter) => ["-c", parameter])];
  const urlOf = (database: string) => `postgres://drydock@127.0.0.1:${port}/${database}`;
  let server: ServerProcess;
  let databases = 0;
  const start = async () => {
    server = await startProcess("postgres", args, /ready to accept (read.only )?connections/, options);
  };
  await start();

  return {
    port,
    url: urlOf("postgres"),
    /** Returns the URL of a new, empty database. */
    async createDatabase() {
      const name = `test_${++databases}`;
      await query(urlOf("postgres"), `create database ${name}`);
      return urlOf(name);
    },
    /** SIGKILL, keeping the data for `restart`. */
    kill: () => server.end("SIGKILL"),
    /** Shuts the server down if it is running, then starts it on the same port. */
    async restart() {
      await server.end("SIGINT");
      await start();
    },
    async stop() {
      await server.end("SIGQUIT");
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
