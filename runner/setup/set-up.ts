import { z } from "zod";
import { Sha256 } from "../../protocol/workspace.ts";
import { inTurn } from "../in-turn.ts";
import type { EnvironmentParts, Occupied, VolumeChoice } from "../jobs/environment.ts";
import { heldAt } from "../workspace/job-workspace.ts";
import { runSetupCommand, type SetupRun } from "./command.ts";
import { SetupKeys } from "./keys.ts";

const NAMED_CHANGES = 10;

const Standing = z.object({
  inputs: Sha256,
  done: z.string().max(200).nullable(),
  changed: z.int(),
  names: z.array(z.string().max(200)).max(NAMED_CHANGES),
});
type Standing = z.infer<typeof Standing>;

interface SetupParts extends EnvironmentParts {
  command: string;
  digest: string;
  egress: SetupRun["egress"] & { files: object };
  /** Opens a sandbox, and restores the session's files into it. */
  occupy(choice: VolumeChoice): Promise<Occupied>;
  mayRunCommands(): Promise<void>;
}

interface Place extends Occupied {
  seedKey: string | undefined;
  standing: Standing;
}

/**
 * Gives a sandbox in which the project's set-up has run. Which result fits is known only once the files are in a
 * sandbox, so it starts on the last result of the same recipe, and moves if that was the wrong guess.
 */
export const setUp = async (parts: SetupParts): Promise<Occupied> => {
  const { sandbox, workspace } = await new Setup(parts).provide();
  return { sandbox, workspace };
};

class Setup {
  private readonly keys: SetupKeys;
  private readonly tried = new Set<string | undefined>();
  private ran = false;
  private permitted = false;

  constructor(private readonly parts: SetupParts) {
    this.keys = new SetupKeys(parts.job, parts.journal.state, parts.digest);
  }

  async provide(): Promise<Occupied> {
    const { job, journal } = this.parts;
    let place = await this.open(await this.untried());
    // A run that is woken only to be cancelled needs just its files.
    if (journal.state.run.cancel) return place;
    while (!this.ran && place.standing.done !== this.keys.mark(place.standing.inputs)) {
      const next = await this.advance(place);
      if (!next) return place;
      place = next;
    }
    if (this.ran || job.epoch === 1) this.tellOfChanges(place.standing);
    return place;
  }

  /** Undefined if the command would have to run, and may not. */
  private async advance(place: Place): Promise<Place | undefined> {
    const { inputs } = place.standing;
    // The session's own volume has ignored files that are worth more than a cached result.
    const { reused } = place.sandbox;
    const found = !reused && (await this.untried(inputs));
    if (found) return this.move(place, found);
    if (!(await this.mayRun())) return undefined;
    const key = !reused && this.parts.runner.sandboxes.sealsVolumes && this.keys.keyFor(inputs);
    if (!key) return (await this.run(place)).place;
    // Of sessions that start together, one runs the command and the others take its result.
    return inTurn(key, this.parts.signal, async () => ((await this.untried(inputs)) ? place : this.build(place, key)));
  }

  private async mayRun(): Promise<boolean> {
    const { projectGate, command, journal } = this.parts;
    const refusal = this.permitted ? undefined : await projectGate("setup", command);
    if (refusal) {
      const text = `The project's set-up command was skipped, so dependencies may be missing. ${refusal}`;
      journal.emit({ type: "notice", text });
    }
    this.permitted = !refusal;
    return this.permitted;
  }

  /** A result is made on an empty volume, and sealed before any tool call can reach it. */
  private async build(guess: Place, key: string): Promise<Place> {
    const empty = guess.seedKey ? await this.move(guess, undefined) : guess;
    const { place, succeeded } = await this.run(empty).catch(async (error) => {
      await empty.sandbox.release({ discardVolume: !empty.sandbox.reused });
      throw error;
    });
    if (!succeeded || place.sandbox.reused) return place;
    const { egress, signal } = this.parts;
    await place.sandbox.call("clearSessionTraces", { files: Object.keys(egress.files) }, z.null(), { signal });
    await place.sandbox.release({ sealAs: key });
    const copy = await this.open(key);
    return copy.standing.done === place.standing.done ? copy : (await this.run(copy)).place;
  }

  private async run(place: Place): Promise<{ place: Place; succeeded: boolean }> {
    const { job, journal, command, egress, saveArtifact, signal } = this.parts;
    const { sandbox, standing } = place;
    const { project, workspace } = journal.state;
    this.ran = true;
    await this.parts.mayRunCommands();
    await sandbox.call("beginSetup", undefined, z.null(), { signal });
    const emit = journal.emit.bind(journal);
    const run = { command, seconds: project.setup_seconds, epoch: job.epoch, egress, emit, saveArtifact, signal };
    const succeeded = await runSetupCommand(sandbox, run);
    const done = succeeded ? this.keys.mark(standing.inputs) : null;
    await sandbox.call("endSetup", { held: heldAt(workspace), done }, z.null(), { signal });
    return { place: { ...place, standing: await this.inspect(place) }, succeeded };
  }

  private async untried(inputs?: string): Promise<string | undefined> {
    const seeds = await this.parts.runner.sandboxes.seeds();
    return seeds.find((key) => this.keys.mayUse(key, inputs) && !this.tried.has(key));
  }

  private async move(from: Place, seedKey: string | undefined): Promise<Place> {
    await from.sandbox.release({ discardVolume: true });
    return this.open(seedKey);
  }

  private async open(seedKey: string | undefined): Promise<Place> {
    const { job, occupy } = this.parts;
    this.tried.add(seedKey);
    const occupied = await occupy({ volumeKey: `${job.volume_key}/${job.session_id}`, seedKey, ownVolume: true });
    return { ...occupied, seedKey, standing: await this.inspect(occupied) };
  }

  private inspect({ sandbox }: Occupied): Promise<Standing> {
    const { journal, command, signal } = this.parts;
    const { project, workspace } = journal.state;
    const input = { held: heldAt(workspace), command, patterns: project.setup_inputs ?? [], names: NAMED_CHANGES };
    return sandbox.call("inspectSetup", input, Standing, { signal });
  }

  private tellOfChanges({ changed, names }: Standing): void {
    if (changed === 0) return;
    const listed = `${names.join(", ")}${changed > names.length ? ` and ${changed - names.length} more` : ""}`;
    const text = `The project's set-up changed files that git does not ignore: ${listed}. They stay in the sandbox unless they are edited, and do not belong in a commit.`;
    this.parts.journal.emit({ type: "notice", text: text.toWellFormed() });
  }
}
