import { text } from "node:stream/consumers";
import { connectEngine } from "../../runner/engine/connect.ts";
import { openIn, resourcesOf, testSandboxes } from "../support/sandbox.ts";
import { medianTime, type Report } from "./report.ts";

function expectEcho(output: string) {
  if (!output.includes("hello")) throw new Error(`The command printed: ${output}`);
}

/** One `echo` in one container, by both routes. The engine's API is called directly, which spares `docker exec` its CLI's start. */
export async function commandSpeed(report: Report) {
  const { home, sandboxes, dispose } = testSandboxes();
  try {
    const { sh } = await openIn(sandboxes);
    const pipe = await medianTime(200, async () => expectEcho(await sh("echo hello")));

    const container = (await connectEngine()).getContainer((await resourcesOf(home)).containers[0]);
    const exec = await medianTime(40, async () => {
      const created = await container.exec({ Cmd: ["/bin/bash", "-c", "echo hello"], AttachStdout: true });
      expectEcho(await text(await created.start({})));
    });
    report.put("One command (ms)", "The bash tool, through the pipe", pipe);
    report.put("One command (ms)", "docker exec", exec);
    report.atLeast("times faster than docker exec", exec / pipe, 10);
  } finally {
    await dispose();
  }
}
