import { execFile, execFileSync } from "node:child_process";
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import pg from "pg";
import { extendPath } from "../../scripts/setup/path.ts";
import { available } from "./programs.ts";
import { freePort, type ServerProcess, startProcess } from "./server-process.ts";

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
  return startServer(settings, "initdb", ["--username=drydock", "--auth=trust", "--encoding=UTF8"]);
}

/** A copy of the server on this port, which streams from it through the same port until it is promoted. */
export function startStandby(port: number) {
  const source = ["--host=127.0.0.1", `--port=${port}`, "--username=drydock"];
  return startServer([], "pg_basebackup", [...source, "--write-recovery-conf", "--checkpoint=fast"]);
}

async function startServer(settings: string[], creator: string, creation: string[]) {
  const folder = mkdtempSync(join(tmpdir(), "drydock-postgres-"));
  const options = { ...account(), cwd: folder, env: { PATH: process.env.PATH, LC_ALL: "C" } };
  if (options.uid) chownSync(folder, options.uid, options.gid!);
  await promisify(execFile)(creator, ["--pgdata=data", "--no-sync", ...creation], options);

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
