import type { LanguageServer } from "../../../../protocol/project.ts";
import { signalFamily } from "../../shell/processes.ts";
import { shells } from "../../shell/shells.ts";
import { readPlainFile } from "../../workspace/disk.ts";
import { SideProcess } from "../side-process.ts";
import { serves } from "./known.ts";

const LAST_WORDS = 1000;

interface Running extends LanguageServer {
  client: SideProcess;
}

let started: Running[] = [];
let serial = 0;

export const runningServers = () => started.filter(({ client }) => !client.ended);
export const runningFor = (file: string) => runningServers().find((server) => serves(server, file));

/** The server is started like any command, with the same environment and under the same limits. */
export async function startServer(server: LanguageServer, workspace: string, script: string): Promise<Running> {
  const log = `/tmp/language-server-${++serial}.log`;
  const client = new SideProcess(script);
  const shell = await shells()
    .startInteractive(`exec 2>${log}\n${server.command}`, workspace, {})
    .catch((error) => {
      client.stop("The language server did not start.");
      throw error;
    });
  const { stdin, stdout } = client.child;
  if (stdin) shell.output.pipe(stdin, { end: false });
  if (shell.input) stdout?.pipe(shell.input);
  shell.exited.then(({ code, signal }) => {
    const said = readPlainFile(log)?.trim().slice(-LAST_WORDS);
    const how = `The language server (${server.command}) ended with ${signal ?? code}.`;
    client.stop(`${how} Mend that and try again, or run the project's own checks.${said ? ` It said:\n${said}` : ""}`);
  });
  client.child.on("exit", () => {
    signalFamily(shell, "SIGKILL");
    shell.input?.destroy();
    shell.output.destroy();
  });
  const running = { ...server, client };
  started = [...runningServers(), running];
  return running;
}
