import { expect, test } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { engineMessages } from "../../runner/engine/progress.ts";
import { importBusybox, registryWithImage } from "../images/fixtures.ts";
import { available } from "../support/programs.ts";
import { answer, bash, ofType, ownMachine, script } from "../support/scenario.ts";

test.skipIf(!available("docker-registry") || !available("busybox"))(
  "a tag moved mid-session does not change the session's image",
  async () => {
    const docker = await connectEngine();
    const { reference, id } = await registryWithImage(docker);
    const identify = bash("busybox cat /unique");
    const model = await script(identify, answer(), identify, answer());
    const machine = ownMachine(model.env);
    const cwd = machine.project();
    const exec = (...args: string[]) => machine.run(["exec", "--auto", "--json", ...args, "Go."], { cwd });

    const first = await exec("--image", reference);
    const [{ digest }] = ofType(first.events, "image_pinned");
    expect(digest).toMatch(/^127\.0\.0\.1:\d+\/busybox@sha256:/);

    // The tag moves in the registry and in the engine, and the engine forgets the first image.
    await machine.run(["stop"]);
    await docker.getImage(id).remove({ force: true });
    await importBusybox(docker, reference);
    for await (const _ of engineMessages(await docker.getImage(reference).push({ authconfig: {} as any })));

    expect((await exec("--session", first.result.session_id)).code).toBe(0);
    const [before, after] = model.toolResults();
    expect(before).toMatch(/^[0-9a-f-]{36}$/);
    expect(after).toBe(before);

    await exec("--image", reference);
    expect(model.toolResults()[0]).toMatch(/^[0-9a-f-]{36}$/);
    expect(model.toolResults()[0]).not.toBe(before);

    await machine.run(["stop"]);
    await docker.getImage(digest).remove({ force: true });
  },
);
