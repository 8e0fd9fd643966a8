import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import type { Logger } from "pino";
import { messageOf } from "../../protocol/errors.ts";
import type { CacheLimits, Freed } from "../../runner/sandbox/eviction.ts";
import type { Sandboxes } from "../../runner/sandbox/sandbox.ts";
import { pruneStores } from "../../runner/sources/prune-stores.ts";
import { namesIn } from "../../runner/sources/store.ts";
import { localPaths } from "../local/paths.ts";
import { cacheLimits } from "./limits.ts";

const SWEEP_EVERY_MS = 10 * 60_000;

type Reply = { freed: Freed[] } | { error: string };

/** Only a runner knows which of its volumes are in use, so each listens on a socket, and leaves its name in a folder. */
function placesOf(home: string) {
  const { folder, control } = localPaths(home);
  return { names: join(folder, "runners"), socket: (name: string) => join(dirname(control), `${name}.sock`) };
}

/** Evicts caches now and then, and when `agent prune` asks. Gives the function that ends this. */
export function keepCaches(home: string, sandboxes: Sandboxes, log: Logger): () => void {
  async function sweep() {
    const limits = await cacheLimits(home);
    const freed = [...(await pruneStores(home, limits)), ...(await sandboxes.prune(limits))];
    if (freed.length > 0) log.info({ freed }, "caches evicted");
  }
  const complain = (error: unknown) => log.warn(`Could not evict caches: ${messageOf(error)}`);
  const timer = setInterval(() => sweep().catch(complain), SWEEP_EVERY_MS).unref();

  const { names, socket } = placesOf(home);
  const name = randomBytes(3).toString("hex");
  const server = createServer((asker) => {
    asker.on("error", () => {});
    once(asker, "data")
      .then(async ([limits]): Promise<Reply> => ({ freed: await sandboxes.prune(JSON.parse(limits)) }))
      .catch((error): Reply => ({ error: messageOf(error) }))
      .then((reply) => asker.end(JSON.stringify(reply)));
  });
  server.on("error", complain).listen(socket(name)).unref();
  once(server, "listening")
    .then(() => {
      mkdirSync(names, { recursive: true });
      writeFileSync(join(names, name), "");
    })
    .catch(complain);

  return () => {
    clearInterval(timer);
    server.close();
    rmSync(join(names, name), { force: true });
  };
}

/** Has each running runner of this home prune its volumes. Undefined if there is none. */
export async function askRunnersToPrune(home: string, limits: CacheLimits): Promise<Freed[] | undefined> {
  const { names, socket } = placesOf(home);
  let freed: Freed[] | undefined;
  for (const name of namesIn(names)) {
    const runner = connect(socket(name));
    try {
      await once(runner, "connect");
    } catch {
      // A runner that was killed left these.
      for (const path of [join(names, name), socket(name)]) rmSync(path, { force: true });
      continue;
    }
    runner.write(JSON.stringify(limits));
    const said = await text(runner);
    const reply: Reply = said ? JSON.parse(said) : { error: "A runner stopped while it pruned. Try again." };
    if ("error" in reply) throw new Error(reply.error);
    freed = [...(freed ?? []), ...reply.freed];
  }
  return freed;
}
