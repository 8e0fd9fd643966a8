import { createReadStream } from "node:fs";
import { pipeline } from "node:stream/promises";
import { MiB } from "../../../protocol/limits.ts";
import type { OperationContext } from "../operation.ts";
import { backgroundCommand, backgroundCommands, news, startInBackground } from "./background.ts";
import { streamLive } from "./live.ts";
import { type CommandRequest, shells } from "./shells.ts";

const MAX_UNREAD_INPUT_BYTES = 4 * MiB;
const LISTED_COMMAND_LENGTH = 200;

async function run(input: CommandRequest, { download, signal }: OperationContext) {
  const command = await shells().start(input, false);
  const cancel = () => command.stop("killed");
  if (signal.aborted) cancel();
  signal.addEventListener("abort", cancel);
  streamLive(command, download);
  await command.ended;
  signal.removeEventListener("abort", cancel);
  return command;
}

export const shellOperations = {
  /** Live output is the download. */
  async runCommand(input: CommandRequest, context: OperationContext) {
    return (await run(input, context)).report();
  },

  /** The same, but what the command leaves running is killed. */
  async runToEnd(input: CommandRequest, context: OperationContext) {
    const command = await run(input, context);
    command.stop("killed");
    return command.report();
  },

  async downloadOutput(input: { file: string }, { download }: OperationContext) {
    await pipeline(createReadStream(input.file), download);
  },

  async startShell(input: CommandRequest) {
    return startInBackground(() => shells().start(input, true));
  },

  async readShell(input: { id: string; waitSeconds: number }, { signal }: OperationContext) {
    const command = backgroundCommand(input.id);
    await news(command, input.waitSeconds, signal);
    return command.report();
  },

  async writeShell(input: { id: string; text: string; close: boolean }) {
    const stdin = backgroundCommand(input.id).shell.input;
    if (!stdin?.writable) throw new Error(`The input of ${input.id} is closed. See its last output with bash_output.`);
    if (stdin.writableLength > MAX_UNREAD_INPUT_BYTES) {
      throw new Error(`${input.id} is not reading its input. Check it with bash_output, or stop it with kill_shell.`);
    }
    stdin.write(input.text);
    if (input.close) stdin.end(() => stdin.destroy());
  },

  async listShells() {
    return [...backgroundCommands].map(([id, { text, ending }]) => ({
      id,
      command: text.slice(0, LISTED_COMMAND_LENGTH),
      ending,
    }));
  },

  async killShell(input: { id: string }) {
    const command = backgroundCommand(input.id);
    await command.stopGently("killed");
    return command.report();
  },
};
