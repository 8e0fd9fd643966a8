import { isDeepStrictEqual } from "node:util";
import type { StreamEvent } from "../../protocol/events.ts";
import type { ProjectSettings, Vouched } from "../../protocol/project.ts";

/** The fold of what users have vouched for. It is kept by value, so that nothing else can come to stand in its place. */
export class ProjectTrust {
  /** A session keeps its images for good, and so their trust. */
  readonly images = new Set<string>();
  private commands: Pick<Vouched, "setup" | "build"> = {};

  constructor(
    private readonly state: { project: ProjectSettings; built: { setup?: string | undefined } | undefined },
  ) {}

  /** A dev container's set-up is trusted as far as its `build` is. */
  covers(key: "setup" | "build"): boolean {
    const { project, built } = this.state;
    if (project[key] !== undefined && isDeepStrictEqual(project[key], this.commands[key])) return true;
    return key === "setup" && project.setup === built?.setup && this.covers("build");
  }

  apply(event: StreamEvent): void {
    // Anybody who could steer the session elsewhere may have written the prompts that came with it.
    if (event.type === "imported") {
      this.images.clear();
      this.commands = {};
    }
    if (event.type !== "prompt") return;
    const { project, vouched: { images = [], ...commands } = {} } = event.settings;
    for (const image of images) this.images.add(image);
    this.commands = { ...(project ? {} : this.commands), ...commands };
  }
}
