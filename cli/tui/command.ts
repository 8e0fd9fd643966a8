import { connect } from "../connect.ts";
import { UsageError } from "../exit.ts";
import { latestServer } from "../team/logins.ts";
import { t } from "./language.ts";
import { runTerminal, type TerminalOptions } from "./main.ts";

type Options = Omit<TerminalOptions, "remote"> & { remote?: string | true; demo?: boolean };

async function demo(options: TerminalOptions): Promise<void> {
  const { DEMO_TASK, openDemo } = await import("../demo/open.ts");
  const { cwd, config, close } = await openDemo();
  await runTerminal({ ...options, cwd, config }, (app) => {
    app.transcript.note(
      t(
        "SCRIPTED DEMO: no model is called. The replies are a fixed script; the sandbox, the tools and the tests are real.",
        "脚本演示：不调用任何模型。回复是固定脚本，沙箱、工具和测试都是真实的。",
      ),
    );
    app.send(DEMO_TASK);
  }).finally(close);
}

/** `agent [prompt]`, and `agent [--remote [URL]] attach ID`. */
export default async function open(given: string[], { demo: isDemo, ...flags }: Options): Promise<void> {
  // With no URL after it, --remote takes the next word for one.
  const { remote } = flags;
  const isWord = typeof remote === "string" && !/^https?:\/\//.test(remote) && /^attach$|\s|\P{ASCII}/u.test(remote);
  const words = isWord ? [remote, ...given] : given;
  const options = { ...flags, remote: remote === true || isWord ? latestServer() : remote };
  // A wrong address or a missing token is said before the screen opens. Nothing is sent yet.
  if (options.remote) await connect(options);
  const [first = "", session] = words;
  if (first === "attach" && words.length <= 2) await runTerminal({ ...options, resume: session ?? true });
  else if (isDemo) await demo(options);
  else if (first && !/\s|\P{ASCII}/u.test(first)) {
    throw new UsageError(`A command goes before its options, as in: agent ${first} --help. A prompt goes in quotes.`);
  } else await runTerminal(options, (app) => app.enter(words.join(" ")));
  // Requests that wait for a server that is away must not keep the shell waiting too.
  process.stdout.write("", () => process.exit());
}
