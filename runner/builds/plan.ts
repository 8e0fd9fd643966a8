import { DrydockError, messageOf } from "../../protocol/errors.ts";
import type { ImageSettings, Origin, Plan } from "./builder.ts";
import type { Context } from "./context.ts";
import { type Dockerfile, type Instruction, readInstruction } from "./dockerfile.ts";
import { buildLimits } from "./limits.ts";
import { declaredArgs, StagePlanner } from "./stage-planner.ts";
import { Expander, type Variables } from "./variables.ts";

export interface Planning {
  dockerfile: Dockerfile;
  args: Record<string, string>;
  target: string | undefined;
  /** Set last, over the image's own. Their values are written as in a Dockerfile. */
  env: Record<string, string>;
  architecture: string;
  context: Context;
  /** Every image that a build names, wherever it does so, comes through here. */
  resolve(image: string): Promise<{ digest: string; settings: ImageSettings }>;
}

interface Written {
  from: Instruction;
  image: string;
  name: string | undefined;
  instructions: Instruction[];
}

interface Start {
  origin: Origin;
  settings: ImageSettings;
  args: Variables;
}

/** It already says which step. */
class StepRefused extends DrydockError {}

async function atStep<Result>({ label }: Instruction, work: () => Promise<Result> | Result): Promise<Result> {
  try {
    return await work();
  } catch (cause) {
    if (cause instanceof StepRefused) throw cause;
    const kind = cause instanceof DrydockError ? cause.kind : "invalid";
    throw new StepRefused(kind, `The image cannot be built. At ${label}: ${messageOf(cause).replace(/\.?$/, ".")}`, {
      cause,
    });
  }
}

const platformArgs = (architecture: string) =>
  ["BUILD", "TARGET"].flatMap((side): [string, string][] => [
    [`${side}PLATFORM`, `linux/${architecture}`],
    [`${side}OS`, "linux"],
    [`${side}ARCH`, architecture],
  ]);

/** Works out all that a build will do, and runs nothing. Stages that the target does not need are left out. */
export async function planBuild({
  dockerfile,
  target,
  architecture,
  context,
  resolve,
  ...given
}: Planning): Promise<Plan> {
  const expander = new Expander(dockerfile.escape);
  const globals = new Map(platformArgs(architecture));
  const scope = { expander, globals, args: new Map(Object.entries(given.args)) };
  const written: Written[] = [];
  for (const instruction of dockerfile.instructions) {
    await atStep(instruction, () => {
      const { keyword, rest } = instruction;
      if (keyword === "FROM") {
        const [, image, name] = /^(\S+)(?:\s+as\s+(\S+))?$/i.exec(rest) ?? [];
        if (!image) throw new Error("write it as FROM image, or FROM image AS name");
        written.push({ from: instruction, image, name: name?.toLowerCase(), instructions: [] });
      } else if (written.length > 0) written.at(-1)?.instructions.push(instruction);
      else if (keyword !== "ARG") throw new Error("only ARG may come before the first FROM. Move it down");
      else for (const [name, value] of declaredArgs(rest, globals, scope)) globals.set(name, value);
    });
  }

  const plan: Plan = [];
  const planned = new Map<Written, Start>();
  let triggered = 0;

  async function startOf(name: string, earlier: Written[]): Promise<Start> {
    const stage = /^\d+$/.test(name)
      ? earlier[Number(name)]
      : earlier.findLast((each) => each.name === name.toLowerCase());
    if (stage) return planned.get(stage) ?? planStage(stage);
    if (name === "scratch") throw new Error("a stage needs a base that has a shell. Name one");
    const { digest, settings } = await resolve(name);
    return { origin: digest, settings, args: new Map() };
  }

  async function planStage(stage: Written): Promise<Start> {
    const earlier = written.slice(0, written.indexOf(stage));
    const base = await atStep(stage.from, async () => {
      const start = await startOf(expander.expand(stage.image, globals), earlier);
      triggered += start.settings.triggers.length;
      if (triggered > buildLimits.instructions) throw new Error("its base has too many ONBUILD triggers. Name another");
      return start;
    });
    const originOf = async (name: string) => (await startOf(name, earlier)).origin;
    const planner = new StagePlanner(base.settings, base.args, { ...scope, context, originOf });
    const triggers = base.settings.triggers.map((text) =>
      readInstruction(text, `${stage.from.label}, whose ONBUILD has`),
    );
    for (const instruction of [...triggers, ...stage.instructions])
      await atStep(instruction, () => planner.add(instruction));
    const { settings, steps, args } = planner;
    const { env, user, cwd } = settings;
    const start = { origin: plan.push({ origin: base.origin, steps, env, user, cwd }) - 1, settings, args };
    planned.set(stage, start);
    return start;
  }

  const last = target ? written.findLast(({ name }) => name === target.toLowerCase()) : written.at(-1);
  if (!last) {
    const lacking = target ? `stage named ${target}. Correct the build's target` : "FROM. Add one";
    throw new DrydockError("invalid", `The image cannot be built: its Dockerfile has no ${lacking}.`);
  }
  const { settings } = await planStage(last);
  const own = new Map(Object.entries(settings.env));
  const added = Object.entries(given.env).map(([name, value]) => [name, new Expander("\\").expand(value, own)]);
  Object.assign(settings.env, Object.fromEntries(added));
  return plan;
}
