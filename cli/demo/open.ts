import { cpSync, mkdtempSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { shippedFile } from "../../runner/installation.ts";
import { demoTurn } from "./script.ts";
import { startScriptedModel } from "./scripted-model.ts";

export const DEMO_TASK = "A test is failing. Find the cause and fix it.";

/** A copy of the sample project, and a config whose model is the script. */
export async function openDemo() {
  const cwd = mkdtempSync(join(tmpdir(), "drydock-demo-"));
  cpSync(shippedFile("examples", "bill-splitter"), cwd, { recursive: true });
  const { url, close } = await startScriptedModel(demoTurn);
  return { cwd, config: { model: "demo/scripted", providers: { demo: { base_url: url } } }, close };
}
