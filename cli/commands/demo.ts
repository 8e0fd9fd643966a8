import { cpSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { shippedFile } from "../../runner/installation.ts";
import { demoTurn } from "../demo/script.ts";
import { startScriptedModel } from "../demo/scripted-model.ts";
import { exitCodes } from "../exit.ts";
import { say } from "../output/print.ts";
import { reportResult } from "../run/report.ts";
import { runTask } from "../run/task.ts";
import diff from "./diff.ts";

export default async function demo(): Promise<void> {
  const cwd = mkdtempSync(join(tmpdir(), "drydock-demo-"));
  cpSync(shippedFile("examples", "bill-splitter"), cwd, { recursive: true });
  say(
    `SCRIPTED DEMO: no model is called. The replies are a fixed script; the sandbox, the tools and the tests are real.`,
  );
  say(`The sample project is in ${cwd}\n`);

  const model = await startScriptedModel(demoTurn);
  try {
    const config = { model: "demo/scripted", providers: { demo: { base_url: model.url } } };
    const result = await runTask("A test is failing. Find the cause and fix it.", { cwd, auto: true, config });
    reportResult(result, {});
    process.exitCode = exitCodes[result.status];
    if (result.status !== "finished") return;
    await diff(result.session_id, {});
    say('\nTo use a real model, set OPENAI_API_KEY and AGENT_MODEL, then run: agent exec --auto "your task"');
  } finally {
    await model.close();
  }
}
