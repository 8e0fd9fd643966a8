import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type Docker from "dockerode";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import { sha256Of } from "../../../protocol/sha256.ts";
import { printableLine } from "../../engine/progress.ts";

/** Which of the engine's images anybody could pull. Each is asked about once, and remembered in an empty file. */
export class PublicImages {
  private readonly folder: string;

  constructor(
    private readonly docker: Docker,
    home: string,
  ) {
    this.folder = join(home, "public-images");
  }

  async remember(digest: string): Promise<void> {
    await mkdir(this.folder, { recursive: true });
    await writeFile(this.recordOf(digest), "");
  }

  /** A pull would prove nothing, since the engine answers one by digest from what it holds. */
  async require(digest: string | undefined, beforeContact: (() => Promise<void>) | undefined): Promise<void> {
    if (!digest) throw new DrydockError("forbidden", "The engine's image of that name came from no such registry.");
    if (existsSync(this.recordOf(digest))) return;
    await beforeContact?.();
    await this.docker
      .getImage(digest)
      .distribution()
      .catch((cause) => {
        const reason = printableLine(messageOf(cause)).slice(0, 300);
        throw new DrydockError("forbidden", `Its registry did not show it without a login: ${reason}.`, { cause });
      });
    await this.remember(digest);
  }

  private recordOf(digest: string): string {
    return join(this.folder, sha256Of(digest));
  }
}
