import { afterEach, describe, expect, test, vi } from "vitest";
import { connectEngine } from "../../runner/engine/connect.ts";
import { ensureBase } from "../../runner/images/base.ts";
import { ensureDebianBase } from "../../runner/images/debian-base.ts";
import { ensureToolboxImage } from "../../runner/images/provide.ts";
import { ensureImage, type Recipe } from "../../runner/images/store.ts";
import { available } from "../support/programs.ts";
import { closedAddress, importBusybox, quiet, registryWithImage, removeAfterwards, uniqueName } from "./fixtures.ts";

const docker = await connectEngine();

afterEach(() => vi.unstubAllEnvs());

function recipe(before: () => unknown = quiet) {
  const make = vi.fn<Recipe["make"]>(async (tag, onProgress) => {
    await before();
    onProgress("making");
    await importBusybox(docker, tag);
  });
  return { repository: uniqueName(), inputs: ["one"], make };
}

async function ensure(wanted: Recipe, onProgress: (line: string) => void = quiet, engine = docker) {
  const id = await ensureImage(engine, wanted, onProgress);
  removeAfterwards(docker, id);
  return id;
}

describe.skipIf(!available("busybox"))("making an image on first use", () => {
  test("happens again only when an input changes", async () => {
    const wanted = recipe();
    const first = await ensure(wanted);
    expect(await ensure(wanted)).toBe(first);
    expect(wanted.make).toHaveBeenCalledTimes(1);
    expect(await ensure({ ...wanted, inputs: ["two"] })).not.toBe(first);
  });

  test("jobs that ask at once share the work and its progress", async () => {
    const wanted = recipe();
    const heard: string[] = [];
    const ids = await Promise.all(["a", "b"].map((job) => ensure(wanted, (line) => heard.push(`${job}: ${line}`))));
    expect(ids[0]).toBe(ids[1]);
    expect(heard).toEqual(["a: making", "b: making"]);
  });

  test("a process that finishes second adopts the first one's image and leaves no other", async () => {
    let winner;
    const slow = recipe(async () => {
      winner = await ensure({ ...slow, make: recipe().make }, quiet, await connectEngine());
    });
    expect(await ensure(slow)).toBe(winner);
    const images = await docker.listImages({ filters: { reference: [slow.repository] } });
    expect(images.map((image) => [image.Id, image.RepoTags!.length])).toEqual([[winner, 1]]);
  });

  test("a failure is not remembered", async () => {
    const wanted = recipe(vi.fn().mockRejectedValueOnce(new Error("disk full")));
    await expect(ensure(wanted)).rejects.toThrow("disk full");
    expect(await ensure(wanted)).toMatch(/^sha256:/);
  });

  test("a base that is not Debian fails with the build's own words", async () => {
    vi.stubEnv("AGENT_BASE_IMAGE", await importBusybox(docker));
    const error = await ensureToolboxImage(docker, quiet).catch((error) => error);
    const { Id } = await docker.getImage(process.env.AGENT_BASE_IMAGE!).inspect();
    const layers = await docker.listImages({ all: true });
    const childOf = (id?: string) => layers.find((layer) => layer.ParentId === id)?.Id;
    for (let id = childOf(Id); id; id = childOf(id)) removeAfterwards(docker, id);
    expect(error.message).toMatch(/toolbox image could not be built.*AGENT_BASE_IMAGE.*USER root/s);
  });
});

describe.skipIf(!available("docker-registry") || !available("busybox"))("a chosen base", () => {
  test("is pulled", async () => {
    const { reference, id } = await registryWithImage(docker);
    vi.stubEnv("AGENT_BASE_IMAGE", reference);
    expect(await ensureBase(docker, quiet)).toEqual({ id, complete: false });
  });

  test("is an error if its registry does not know it", async () => {
    vi.stubEnv("AGENT_BASE_IMAGE", `${(await registryWithImage(docker)).address}/misspelt`);
    await expect(ensureBase(docker, quiet)).rejects.toMatchObject({ kind: "not_found" });
  });
});

// An engine that has the images may still lack the base, which then takes minutes.
const cold = { timeout: 600_000 };
test.skipIf(!available("mmdebstrap"))(
  "Debian's packages stand in for a base whose registry is down",
  cold,
  async () => {
    vi.stubEnv("AGENT_BASE_IMAGE", `${await closedAddress()}/node:24`);
    const lines: string[] = [];
    const base = await ensureBase(docker, (line) => lines.push(line), []);
    expect(base).toEqual({ id: await ensureDebianBase(docker, quiet), complete: true });
    expect(lines[1]).toMatch(/cannot be pulled, so a base made from Debian's packages/);
  },
);
