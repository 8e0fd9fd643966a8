import { createHash } from "node:crypto";
import { createReadStream, createWriteStream, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import { z } from "zod";
import { messageOf } from "../../../protocol/errors.ts";
import { GitError } from "../git.ts";
import type { Turn } from "../mirror.ts";
import { basicLogin, type Remote } from "../remote.ts";
import { askOverSsh } from "../ssh.ts";
import { type Request, readReply, VettedHttp } from "./http.ts";
import { fileOf, type Pointer } from "./pointer.ts";

export type Operation = "download" | "upload";

const BATCH = 100;
const AT_ONCE = 8;
const MEDIA_TYPE = "application/vnd.git-lfs+json";

const Action = z.object({ href: z.string(), header: z.record(z.string(), z.string()).nullish() });
type Action = z.infer<typeof Action>;
const Answer = z.object({
  oid: z.string(),
  actions: z.record(z.string(), Action.nullable()).nullish(),
  error: z.object({ message: z.string() }).nullish(),
});
const Reply = z.object({ objects: z.array(Answer) });

export const usualEndpoint = (url: string) => `${url.replace(/(\.git)?\/*$/, "")}.git/info/lfs`;

/**
 * Moves content between a mirror's `lfs` folder and a server, by the LFS batch API. The git-lfs program would go
 * wherever the server sends it, so a shared runner does not use it.
 */
export async function transfer(turn: Turn, remote: Remote, href: string, operation: Operation, pointers: Pointer[]) {
  const web = new VettedHttp(turn);
  try {
    const overSsh = remote.credential?.kind === "ssh" && (await askOverSsh(remote, "git-lfs-authenticate", operation));
    const endpoint = overSsh ? Action.parse(JSON.parse(overSsh)) : { href };
    const server = new Server(web, turn.mirror.path, remote, endpoint);
    for (let start = 0; start < pointers.length; start += BATCH) {
      await server.move(operation, pointers.slice(start, start + BATCH));
    }
  } catch (error) {
    throw error instanceof GitError ? error : new GitError("lfs", messageOf(error).slice(0, 1000));
  } finally {
    web.close();
  }
}

class Server {
  constructor(
    private readonly web: VettedHttp,
    private readonly folder: string,
    private readonly remote: Remote,
    private readonly endpoint: Action,
  ) {}

  async move(operation: Operation, pointers: Pointer[]): Promise<void> {
    const batch = { ...this.endpoint, href: `${this.endpoint.href.replace(/\/$/, "")}/objects/batch` };
    const reply = await this.post(batch, { operation, transfers: ["basic"], objects: pointers });
    const answers = new Map(Reply.parse(JSON.parse(reply)).objects.map((answer) => [answer.oid, answer]));
    const waiting = pointers.values();
    const work = async () => {
      for (const pointer of waiting) {
        const { actions, error } = answers.get(pointer.oid) ?? { error: { message: "the server left it out" } };
        if (error) throw new Error(`object ${pointer.oid}: ${error.message}`);
        await (operation === "download" ? this.download(pointer, actions?.download) : this.upload(pointer, actions));
      }
    };
    const ends = await Promise.allSettled(Array.from({ length: AT_ONCE }, work));
    for (const end of ends) if (end.status === "rejected") throw end.reason;
  }

  private async download(pointer: Pointer, action: Action | null | undefined) {
    const { oid, size } = pointer;
    if (!action) throw new Error(`the server does not offer object ${oid}`);
    async function* verified(chunks: AsyncIterable<Buffer>) {
      const hash = createHash("sha256");
      let left = size;
      for await (const chunk of chunks) {
        left -= chunk.length;
        if (left < 0) break;
        hash.update(chunk);
        yield chunk;
      }
      if (left !== 0 || hash.digest("hex") !== oid) throw new Error(`object ${oid} is not what its pointer describes`);
    }
    const file = join(this.folder, fileOf(pointer));
    mkdirSync(dirname(file), { recursive: true });
    await pipeline(await this.send("GET", action), verified, createWriteStream(file));
  }

  /** With no action, the server has it already. */
  private async upload(pointer: Pointer, actions: z.infer<typeof Answer>["actions"]) {
    if (!actions?.upload) return;
    const headers = { "content-type": "application/octet-stream", "content-length": `${pointer.size}` };
    await readReply(
      await this.send("PUT", actions.upload, headers, createReadStream(join(this.folder, fileOf(pointer)))),
    );
    if (actions.verify) await this.post(actions.verify, pointer);
  }

  private async post(action: Action, value: object): Promise<string> {
    const body = Buffer.from(JSON.stringify(value));
    const headers = { accept: MEDIA_TYPE, "content-type": MEDIA_TYPE, "content-length": `${body.length}` };
    return readReply(await this.send("POST", action, headers, Readable.from([body])));
  }

  /** The repository's own credential goes only to its own URL. */
  private send(method: Request["method"], { href, header }: Action, own = {}, body?: Readable) {
    const { url, credential } = this.remote;
    const login = basicLogin(credential);
    const name = url.replace(/(\.git)?\/*$/, "");
    const target = new URL(href).href;
    const isOwn =
      [`${name}/`, `${name}.git/`].some((start) => target.startsWith(start)) &&
      !/%2f|%5c|;/i.test(target.replace(/\?.*/, ""));
    const given = Object.entries(header ?? {})
      .map(([key, value]) => [key.toLowerCase(), value])
      .filter(([key]) => key !== "host" && key !== "transfer-encoding");
    const headers = { ...(login && isOwn && { authorization: login }), ...own, ...Object.fromEntries(given) };
    return this.web.send({ method, href, headers: { "user-agent": "git-lfs (drydock)", ...headers }, body });
  }
}
