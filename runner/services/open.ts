import type { EnvironmentParts } from "../jobs/environment.ts";
import { allowedDigest } from "../jobs/pin-image.ts";
import { isListed } from "../sandbox/allowed-images.ts";
import { checkPorts } from "./ports.ts";
import { SessionServices } from "./session-services.ts";

/** Starts the services that a job's project names, and has them removed when the job ends. */
export function openServices(parts: EnvironmentParts): SessionServices {
  const { job, runner, journal, signal, onClose } = parts;
  const { project, serviceDigests } = journal.state;
  const { services = {} } = project;
  checkPorts(services, job.policy.egress.forwards);

  async function pin(image: string, signal: AbortSignal): Promise<string> {
    const digest = await allowedDigest({ ...parts, signal }, image, serviceDigests.get(image));
    signal.throwIfAborted();
    // Two services may share an image. The first answer holds for both.
    if (!serviceDigests.has(image)) journal.emit({ type: "service_pinned", image, digest });
    await journal.durable();
    return serviceDigests.get(image) ?? digest;
  }

  const again = serviceDigests.size > 0;
  const opened = new SessionServices({
    services,
    sandboxes: runner.sandboxes,
    limits: job.sandbox,
    pin,
    mayBeRoot: (image, digest) => isListed(job.policy.root_services ?? [], image, digest),
    again,
    signal,
  });
  onClose(() => opened.close());
  return opened;
}
