import { constants } from "node:os";
import { readConfig, userConfigPath } from "../config/load.ts";
import { UsageError } from "../exit.ts";
import { agentHome } from "../home.ts";
import { divertOutput, say } from "../output/print.ts";
import { naming } from "../remote/naming.ts";
import type { TaskOptions } from "../run/task.ts";
import { App } from "./app.ts";
import { bindKeys } from "./input/keys.ts";
import { setLanguage, t } from "./language.ts";
import { PlainSurface } from "./plain.ts";
import { resumeChosen, resumeLatest, resumeNamed } from "./resume.ts";
import { FullSurface } from "./screen/full.ts";
import { setUpModel } from "./setup.ts";
import { banner } from "./view/banner.ts";
import { look, yellow } from "./view/style.ts";

export interface TerminalOptions extends TaskOptions {
  continue?: boolean;
  /** True to choose from a list. */
  resume?: string | true;
  plain?: boolean;
}

/** Everything slow happens here, behind a prompt that already takes keys. */
async function prepare(app: App, options: TerminalOptions): Promise<void> {
  // A failure is met again, and shown, by the first action that needs the connection.
  app.client().catch(() => {});
  const before = app.mode;
  await app.readProject();
  if (app.mode === before && !options.auto && !options.mode) app.mode = app.config.mode ?? app.mode;
  if (options.resume && options.resume !== true) await resumeNamed(app, options.resume);
}

async function begin(app: App, options: TerminalOptions): Promise<void> {
  if (options.continue) await resumeLatest(app);
  else if (options.resume === true) await resumeChosen(app);
  else if (!options.remote && !app.modelName) {
    app.transcript.note(
      t(
        "Choose a model to start with. To look around with no key, run: agent --demo",
        "请先选择模型。没有密钥也可以先体验：agent --demo",
      ),
    );
    await setUpModel(app);
  }
}

function sayFarewell({ attachment, options: { remote, config } }: App): void {
  if (!attachment || config) return;
  const id = attachment.session.id.slice(0, 8);
  const command = remote ? `agent --remote ${remote} attach ${id}` : `agent --resume ${id}`;
  const goesOn = attachment.isActive ? t("The run goes on. ", "运行仍在继续。") : "";
  say(`\n${goesOn}${t("Come back with: ", "回到此会话：")}${command}`);
  if (remote && attachment.session.workspace.kind !== "none")
    say(`${t("Get its changes with: ", "取回修改：")}agent pull ${naming(remote, id)}`);
}

/** Resolves when the user leaves, with the terminal as it was found. */
export async function runTerminal(options: TerminalOptions, opening?: (app: App) => void): Promise<void> {
  if (!process.stdin.isTTY || !process.stdout.isTTY) {
    throw new UsageError('This needs a terminal. In a script, run: agent exec "a task". See also: agent --help');
  }
  const { ui = {} } = await readConfig(userConfigPath(agentHome()));
  look.plain = options.plain || ui.plain || process.env.TERM === "dumb";
  setLanguage(ui.language);
  bindKeys(ui.keys);

  let leave = () => {};
  const left = new Promise<void>((resolve) => {
    leave = resolve;
  });
  const app = new App(options, leave, (app) => (look.plain ? new PlainSurface(app) : new FullSurface(app)));
  const { surface, transcript } = app;
  // An uncaught error passes through here too.
  process.on("exit", () => surface.close());
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT"] as const) {
    process.once(signal, () => {
      process.exitCode = 128 + constants.signals[signal];
      leave();
    });
  }
  process.stdin.on("end", leave).on("error", leave);

  transcript.print(banner(options, surface.width));
  surface.open();
  divertOutput((text) => transcript.note(text, yellow));
  const prepared = prepare(app, options);
  app.inTurn(() => prepared.then(() => begin(app, options)));
  opening?.(app);
  try {
    await Promise.race([left, prepared.then(() => left)]);
  } finally {
    divertOutput(undefined);
    surface.close();
  }
  await Promise.all([app.upload, app.attachment?.close()]);
  sayFarewell(app);
}
