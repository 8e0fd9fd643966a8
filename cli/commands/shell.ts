import { PassThrough, Writable } from "node:stream";
import { StringDecoder } from "node:string_decoder";
import { call } from "../../runner/pipe/call.ts";
import type { RemoteOption } from "../connect.ts";
import { exitCodes, UsageError } from "../exit.ts";
import { say } from "../output/print.ts";
import { naming } from "../remote/naming.ts";
import { screenFilter } from "../remote/screen-filter.ts";
import { untilStopped } from "../remote/stopping.ts";
import { type Tunnel, tunnelsTo } from "../remote/tunnel.ts";

/** Colours, the character set, wrapping, the cursor, the keypad, bracketed paste and the mouse, as a shell expects to find them. */
const RESET =
  "\x1b[m\x1b(B\x1b[?7h\x1b[?25h\x1b[?1l\x1b>\x1b[?2004l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1004l\x1b[?1006l";
/** A program that is killed or cut off leaves its own screen up. The cursor is saved first, since leaving restores it. */
const MAIN_SCREEN = "\x1b7\x1b[?1047l\x1b[r\x1b8";

const size = () => ({ rows: process.stdout.rows || 24, columns: process.stdout.columns || 80 });

/** Gives the shell's exit code. */
async function attend({ pipe, lost }: Tunnel, signal: AbortSignal): Promise<number> {
  const { stdin, stdout } = process;
  const [filter, decoder] = [screenFilter(), new StringDecoder()];
  const download = new Writable({
    write: (bytes, _encoding, done) => void stdout.write(filter(decoder.write(bytes)), () => done()),
  });
  const resize = () => void call(pipe, { name: "resize", input: size() }, {}).catch(() => {});
  // An image has the descriptions of only the usual terminals.
  const term = process.env.TERM === "dumb" ? "dumb" : "xterm-256color";
  const upload = stdin.setRawMode(true).pipe(new PassThrough());
  stdout.on("resize", resize);
  try {
    const shell = call(pipe, { name: "terminal", input: { term, size: size() } }, { upload, download, signal });
    return Number(await Promise.race([lost, shell]));
  } catch (error) {
    stdout.write(`${MAIN_SCREEN}\r\n`);
    throw error;
  } finally {
    stdout.off("resize", resize).write(MAIN_SCREEN + RESET);
    stdin.unpipe().setRawMode(false).pause();
  }
}

export default async function shell(prefix: string, options: RemoteOption & { cwd: string }): Promise<void> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    throw new UsageError("This needs a terminal. Run it without a pipe or a redirection.");
  }
  const { session, open } = await tunnelsTo(prefix, options);
  const stopped = await untilStopped(async (signal) => {
    const tunnel = await open({ kind: "shell" }, signal);
    try {
      process.exitCode = await attend(tunnel, signal);
    } catch (error) {
      await tunnel.close().catch(() => {});
      throw error;
    }
    if (await tunnel.close()) say(`Get the changes with: agent pull ${naming(options.remote, session)}`);
  });
  if (stopped) process.exitCode = exitCodes.cancelled;
}
