import { DEMO_TASK, openDemo } from "../demo/open.ts";
import { exitCodes } from "../exit.ts";
import { say } from "../output/print.ts";
import { reportResult } from "../run/report.ts";
import { runTask } from "../run/task.ts";
import diff from "./diff.ts";

export default async function demo(): Promise<void> {
  const { cwd, config, close } = await openDemo();
  say(
    `SCRIPTED DEMO: no model is called. The replies are a fixed script; the sandbox, the tools and the tests are real.`,
  );
  say(`The sample project is in ${cwd}\n`);

  try {
    const result = await runTask(DEMO_TASK, { cwd, auto: true, config });
    reportResult(result, {});
    process.exitCode = exitCodes[result.status];
    if (result.status !== "finished") return;
    await diff(result.session_id, {});
    say('\nTo use a real model, set OPENAI_API_KEY and AGENT_MODEL, then run: agent exec --auto "your task"');
  } finally {
    await close();
  }
}
