import { expect, onTestFinished, test } from "vitest";
import { MiB } from "../../protocol/limits.ts";
import { OperatorSettings } from "../../protocol/operator.ts";
import { finished, logOf, prompt, refused, said, startJob, submit } from "../control-plane/driver.ts";
import { startTestPlane } from "../support/control-plane.ts";

async function startPlane() {
  const operator = OperatorSettings.parse({
    model: "openai/scripted",
    policy: { permissions: { widest_mode: "accept-edits" } },
  });
  const plane = await startTestPlane({ operator });
  onTestFinished(() => plane.stop());
  return plane;
}

test("a run's mode changes no further than the policy allows, and not between runs", async () => {
  const plane = await startPlane();
  const { session, append } = await startJob(plane);
  const change = (mode: any) => plane.admin.call("POST /v1/sessions/{session}/mode", { session, body: { mode } });
  await expect(change("auto")).rejects.toMatchObject(refused("forbidden"));
  await change("accept-edits");
  await append(said(2), finished());
  await change("read-only");
  const changes = (await logOf(plane, session)).filter(({ type }) => type === "mode_changed");
  expect(changes.map(({ mode }) => mode)).toEqual(["accept-edits"]);
});

test("a command is refused during a run and in a chat, and images have a limit", async () => {
  const plane = await startPlane();
  await expect(prompt(plane, await submit(plane), { is_command: true })).rejects.toMatchObject(refused("conflict"));
  await expect(submit(plane, { is_command: true }, { workspace: { kind: "none" } })).rejects.toThrow(
    "A chat has no sandbox",
  );

  const withImage = (bytes: number) =>
    submit(plane, { images: [{ media_type: "image/png", base64: Buffer.alloc(bytes).toString("base64") }] });
  expect((await logOf(plane, await withImage(8 * MiB)))[1].images).toHaveLength(1);
  await expect(withImage(8 * MiB + 3)).rejects.toThrow("over 8 MiB");
});
