import type { Duplex } from "node:stream";
import type { Service, Services } from "../../protocol/services.ts";
import type { SandboxLimits } from "../../protocol/settings.ts";
import { join } from "../pipe/ports.ts";
import type { Listeners, Sandboxes, ServiceBox } from "../sandbox/sandbox.ts";
import { traced } from "../traced.ts";
import { RunningService } from "./service.ts";

interface ServicesParts {
  services: Services;
  sandboxes: Sandboxes;
  /** The sandbox's. */
  limits: SandboxLimits;
  /** Gives an image's digest, once the log holds it. */
  pin(image: string, signal: AbortSignal): Promise<string>;
  mayBeRoot(image: string, digest: string): boolean;
  /** Whether the session has had services before. */
  again: boolean;
  signal: AbortSignal;
}

/** Together, the services get as much again as the sandbox has. */
const share = (limits: SandboxLimits, count: number): SandboxLimits => ({
  ...limits,
  memory_mib: Math.max(128, Math.floor(limits.memory_mib / count)),
  cpus: Math.max(0.1, limits.cpus / count),
  processes: Math.max(64, Math.floor(limits.processes / count)),
});

/** The services of one run. They start at once, side by side. */
export class SessionServices {
  /** Rejects as soon as one of them fails. */
  readonly ready: Promise<unknown>;
  readonly listeners: Listeners = new Map();
  readonly #closed = new AbortController();
  readonly #boxes: Promise<ServiceBox>[] = [];
  /** Those whose death would be news: one is again when a command has tried to reach it. */
  readonly #watched = new Set<RunningService>();
  readonly #news: string[] = [];

  constructor(private readonly parts: ServicesParts) {
    const starts = Object.entries(parts.services).map(([name, settings]) => {
      const started = traced("service.start", { "drydock.service": name }, () => this.#start(name, settings));
      for (const port of settings.ports) {
        this.listeners.set(port, (connection) => this.#serve(started, port, connection));
      }
      return started;
    });
    this.ready = Promise.all(starts);
    // It is awaited later than it can fail.
    this.ready.catch(() => {});
    if (parts.again && starts.length > 0) {
      this.#news.push("The services were started afresh before this call: what they held earlier is gone.");
    }
  }

  /** Sentences for the model about what happened since the last call. */
  takeNews(): string[] {
    for (const service of this.#watched) {
      const { obituary } = service;
      if (obituary && this.#watched.delete(service)) this.#news.push(obituary);
    }
    return this.#news.splice(0);
  }

  /** Resolves once every container is gone. */
  async close(): Promise<void> {
    this.#closed.abort(new Error("The run has ended."));
    const boxes = await Promise.all(this.#boxes.map((box) => box.catch(() => undefined)));
    await Promise.all(boxes.map((box) => box?.toolbox.remove()));
  }

  async #start(name: string, settings: Service): Promise<RunningService> {
    const { services, sandboxes, pin } = this.parts;
    const signal = AbortSignal.any([this.parts.signal, this.#closed.signal]);
    const digest = await pin(settings.image, signal);
    signal.throwIfAborted();
    const limits = share(this.parts.limits, Object.keys(services).length);
    const asRoot = this.parts.mayBeRoot(settings.image, digest);
    const box = sandboxes.openService({ digest, limits, writable: settings.writable ?? [], asRoot }, signal);
    this.#boxes.push(box);
    const service = new RunningService(name, settings, await box);
    await service.start(signal);
    this.#watched.add(service);
    return service;
  }

  #serve(started: Promise<RunningService>, port: number, connection: Duplex): void {
    started
      .then((service) => {
        this.#watched.add(service);
        join(connection, service.dial(port));
      })
      .catch(() => connection.destroy());
  }
}
