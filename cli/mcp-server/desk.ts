import { isUtf8 } from "node:buffer";
import type { Readable } from "node:stream";
import type { Client } from "../../protocol/client.ts";
import { DrydockError, isKind } from "../../protocol/errors.ts";
import { MiB } from "../../protocol/limits.ts";
import type { PermissionMode } from "../../protocol/policy.ts";
import type { Session } from "../../protocol/sessions.ts";
import { isActive } from "../../protocol/summary.ts";
import { readPatch } from "../commands/diff.ts";
import type { LoadedConfig } from "../config/load.ts";
import { modeIn } from "../run/mode.ts";
import { submit } from "../run/submit.ts";
import { type TaskOptions, treeFor } from "../run/task.ts";
import { upload } from "../run/upload.ts";

const deskLimits = { running: 8, sessions: 200, patchBytes: 32 * MiB } as const;

const BY_WIDTH = ["read-only", "default", "accept-edits", "auto"] as const satisfies PermissionMode[];

/** All that a calling agent can do. What the user chose at the start is fixed, and only these sessions exist for it. */
export class Desk {
  /** The user's mode, and the narrower ones. */
  readonly modes: PermissionMode[];
  private readonly own = new Set<string>();
  /** Those that may have a run under way. */
  private readonly busy = new Set<string>();
  /** It is read in many parts. */
  private lastPatch: { version: string; text: string } | undefined;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(
    readonly client: Client,
    private readonly options: TaskOptions,
    private readonly config: LoadedConfig,
  ) {
    const widest = modeIn(options) ?? config.mode ?? "default";
    this.modes = BY_WIDTH.slice(0, BY_WIDTH.indexOf(widest) + 1);
  }

  async find(session: string): Promise<Session> {
    if (this.own.has(session)) return this.client.call("GET /v1/sessions/{session}", { session });
    throw new DrydockError("not_found", "This server started no such session. See list_sessions.");
  }

  async list(): Promise<Session[]> {
    return this.existing(this.own);
  }

  /** One at a time, so that the limits hold. Resolves once the run has its files. */
  submit(text: string, { session, mode = this.modes.at(-1) }: { session?: string; mode?: PermissionMode }) {
    const submitted = this.queue.then(async () => {
      if (session !== undefined) await this.find(session);
      await this.requireRoom(session);
      const { client, config } = this;
      const options = { ...this.options, auto: false, mode, session, keepsFiles: true };
      const submission = await submit(text, { client, config, tree: await treeFor(options), options });
      this.own.add(submission.sessionId);
      this.busy.add(submission.sessionId);
      await upload(client, submission, config);
      return submission;
    });
    this.queue = submitted.catch(() => {});
    return submitted;
  }

  /** As `agent diff` prints it. */
  async patch(session: string): Promise<string> {
    const found = await this.find(session);
    const version = `${session} ${found.last_seq}`;
    if (this.lastPatch?.version === version) return this.lastPatch.text;
    const unfit = (why: string) =>
      new DrydockError("conflict", `The patch ${why}. The user can run: agent diff ${session}`);
    const chunks: Buffer[] = [];
    let size = 0;
    const take = async (bytes: Readable) => {
      for await (const chunk of bytes) {
        size += chunk.length;
        chunks.push(chunk);
        if (size > deskLimits.patchBytes) throw unfit("is over 32 MiB");
      }
    };
    await readPatch(this.client, found, undefined, take, () => {});
    const bytes = Buffer.concat(chunks);
    if (!isUtf8(bytes)) throw unfit("has text that is not UTF-8");
    this.lastPatch = { version, text: bytes.toString() };
    return this.lastPatch.text;
  }

  private async existing(ids: Set<string>): Promise<Session[]> {
    const read = (id: string) =>
      this.find(id).catch((error) => (isKind(error, "not_found") ? [] : Promise.reject(error)));
    return (await Promise.all([...ids].map(read))).flat();
  }

  private async requireRoom(session: string | undefined): Promise<void> {
    if (session === undefined && this.own.size >= deskLimits.sessions) {
      const message = `This server has started its ${deskLimits.sessions} sessions. Ask the user to restart it.`;
      throw new DrydockError("forbidden", message);
    }
    if (this.busy.size < deskLimits.running) return;
    const running = (await this.existing(this.busy)).filter(({ status }) => isActive(status));
    this.busy.clear();
    for (const { id } of running) this.busy.add(id);
    if (this.busy.size < deskLimits.running || this.busy.has(session ?? "")) return;
    throw new DrydockError("conflict", `${deskLimits.running} sessions are running. Wait for one, or cancel it.`);
  }
}
