import { readFile } from "node:fs/promises";
import { DrydockError } from "../../protocol/errors.ts";
import type { SandboxLimits } from "../../protocol/settings.ts";
import { builtFile } from "../installation.ts";
import { unlessAborted } from "../unless-aborted.ts";
import type { Backend, SandboxLog } from "./backend.ts";
import type { CacheLimits } from "./eviction.ts";
import { Pool } from "./pool.ts";
import type { Sandboxes } from "./sandbox.ts";
import { SessionSandbox } from "./session-sandbox.ts";
import { Toolbox } from "./toolbox.ts";

export interface SandboxesOptions {
  log: SandboxLog;
  /** How many started containers may wait. */
  poolSize?: number;
  /** How many of those wait on a new volume. */
  spares?: number;
  /** What the first session will probably ask for. Its spares start as soon as `check` passes. */
  expected?: { image: string | null; limits: SandboxLimits };
  /** How many workspace volumes stay for later sessions. */
  keptVolumes?: number;
  /** False for a back end that cannot start a volume from another. */
  sealsVolumes?: boolean;
  /** How long a toolbox may say nothing while a call waits, before it is replaced. */
  patienceMs?: number;
}

/** Sandboxes on any back end. It connects on first use, and again after a failure to. */
export function createSandboxes(connect: () => Promise<Backend>, options: SandboxesOptions): Sandboxes {
  const { log, poolSize: size = 4, patienceMs = 30_000, spares, keptVolumes, sealsVolumes = true } = options;
  const live = new Set<SessionSandbox>();
  let connection: Promise<{ backend: Backend; pool: Pool; script: Buffer }> | undefined;
  let { expected } = options;
  let closing: Promise<void> | undefined;

  function refuseWhenClosed() {
    if (closing) throw new DrydockError("unavailable", "The runner is shutting down. Try again on another.");
  }

  async function connected() {
    refuseWhenClosed();
    connection ??= (async () => {
      const script = await readFile(builtFile("toolbox.cjs"));
      const backend = await connect();
      return { backend, script, pool: new Pool(backend, { script, size, spares, keptVolumes, patienceMs, log }) };
    })().catch((error) => {
      connection = undefined;
      throw error;
    });
    return connection;
  }

  async function close() {
    const made = await connection?.catch(() => undefined);
    made?.pool.stopStarting();
    await Promise.all([...live].map((sandbox) => sandbox.release()));
    await made?.pool.close();
    await made?.backend.close();
  }

  async function check() {
    const { backend, pool } = await connected();
    await backend.ping();
    if (!expected || size === 0) return;
    const { image, limits } = expected;
    expected = undefined;
    backend
      .resolveImage(image, () => {}, new AbortController().signal, { signIn: true })
      .then((digest) => pool.keepSpare({ digest, limits, seed: undefined }))
      .catch((error) => closing ?? log.warn({ err: error }, "Could not start the spare sandboxes."));
  }

  async function builder() {
    const { backend, script } = await connected();
    return backend.builder({ script, patienceMs });
  }

  async function prune(limits: CacheLimits) {
    const { backend, pool, script } = await connected();
    const sizes = await backend.volumeSizes();
    const freed = await pool.prune(limits, sizes);
    const vacant = backend.vacant();
    try {
      for (const other of vacant) {
        const left = new Pool(other, { script, size: 0, patienceMs, log });
        freed.push(...(await left.prune(limits, sizes)));
      }
    } finally {
      await Promise.all(vacant.map((other) => other.close()));
    }
    return [...freed, ...(await backend.prune(sizes)), ...(await (await builder()).prune(limits))];
  }

  return {
    resolveImage: (reference, onProgress, signal, options) =>
      unlessAborted(
        connected().then(({ backend }) => backend.resolveImage(reference, onProgress, signal, options)),
        signal,
      ),

    async open(request) {
      const { backend, pool } = await unlessAborted(connected(), request.signal);
      refuseWhenClosed();
      const sandbox: SessionSandbox = new SessionSandbox(pool, backend.ledger, request, () => live.delete(sandbox));
      live.add(sandbox);
      try {
        await unlessAborted(sandbox.toolbox(), request.signal);
        return sandbox;
      } catch (error) {
        void sandbox.release();
        throw error;
      }
    },

    async openService(spec, signal) {
      const { backend, script } = await unlessAborted(connected(), signal);
      return Toolbox.forService(backend, spec, { script, patienceMs }, signal);
    },

    seeds: async () => (await connected()).backend.ledger.list().flatMap(({ sealed, key }) => (sealed ? key : [])),

    sealsVolumes,
    builder,
    prune,

    check,

    close() {
      closing ??= close();
      return closing;
    },
  };
}
