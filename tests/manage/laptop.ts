import { rmSync } from "node:fs";
import { join } from "node:path";
import { Machine } from "../support/agent.ts";

/** A machine with no container engine, so that its tests run on any system. */
export class Laptop extends Machine {
  constructor() {
    super();
    Object.assign(this.env, { DOCKER_HOST: `unix://${join(this.root, "no-engine")}`, USERPROFILE: this.root });
  }

  override async close() {
    await this.run(["stop"]);
    rmSync(this.root, { recursive: true, force: true, maxRetries: 5 });
  }
}
