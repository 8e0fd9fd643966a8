import { randomUUID } from "node:crypto";
import { DrydockError, messageOf } from "../../../protocol/errors.ts";
import { loginFor } from "../../engine/credentials.ts";
import { type OnProgress, printableLine } from "../../engine/progress.ts";
import { shippedName } from "../../images/shipped.ts";
import { unlessAborted } from "../../unless-aborted.ts";
import { checkReference } from "../allowed-images.ts";
import type { PullOptions } from "../sandbox.ts";
import type { PodApi } from "./api.ts";
import type { Manifests } from "./manifests.ts";
import { NoContainer, Pod } from "./pod.ts";
import { type ImageConfig, RegistryImage } from "./registry.ts";
import type { KubernetesSettings } from "./settings.ts";

/** Asking takes a pod, or a registry's time, so what a tag means is believed for this long. */
const REMEMBERED_MS = 10 * 60_000;

const reasonOf = (error: unknown) => printableLine(messageOf(error)).slice(0, 300);

/** Pins images with no engine. A node is asked, since it may have logins and mirrors that the runner has not. */
export class Images {
  readonly #answers = new Map<string, Promise<string>>();

  constructor(
    private readonly api: PodApi,
    private readonly manifests: Manifests,
    private readonly settings: KubernetesSettings,
    private readonly closing: AbortSignal,
  ) {}

  async resolve(name: string | null, onProgress: OnProgress, signal: AbortSignal, options: PullOptions = {}) {
    const shipped = name === null ? "sandbox" : shippedName(name);
    if (shipped && shipped !== "sandbox") {
      const next = `Build images/${shipped}, push it to a registry, and name it from there`;
      throw new DrydockError("invalid", `A runner on Kubernetes cannot build ${name}. ${next}.`);
    }
    const reference = shipped || !name ? this.settings.sandbox_image : name;
    checkReference(reference);
    // An image's links and volumes decide what the launcher's path leads to, so it could start with no filter.
    if (!shipped && options.untrusted && this.settings.isolation === "filter") {
      const next = "Ask the operator to name it in policy.images";
      const message = `With kubernetes.isolation set to filter, only trusted images run, and ${reference} is not one. ${next}.`;
      throw new DrydockError("invalid", message);
    }
    if (!shipped) await options.beforeContact?.();
    if (!shipped && options.mustBePublic)
      return this.#remembered(`public ${reference}`, () => this.#askRegistry(reference), signal);
    if (/(^|@)sha256:[0-9a-f]{64}$/.test(reference)) return reference;
    return this.#remembered(reference, () => this.#askNode(reference, onProgress), signal);
  }

  /** An image that only the nodes hold has nobody to ask, and so names no program. */
  async configOf(digest: string, signal: AbortSignal): Promise<ImageConfig> {
    if (digest.startsWith("sha256:")) return {};
    try {
      return await new RegistryImage(digest, await loginFor(digest, signal), signal).config();
    } catch (cause) {
      signal.throwIfAborted();
      const next = "The runner must reach that registry, with a login in DOCKER_CONFIG if it is private";
      const message = `The entrypoint of ${digest} could not be read: ${reasonOf(cause)}. ${next}.`;
      throw new DrydockError("invalid", message, { cause });
    }
  }

  #remembered(question: string, ask: () => Promise<string>, signal: AbortSignal): Promise<string> {
    let answer = this.#answers.get(question);
    if (!answer) {
      const forget = () => this.#answers.delete(question);
      answer = ask();
      answer.then(() => setTimeout(forget, REMEMBERED_MS).unref(), forget);
      this.#answers.set(question, answer);
    }
    return unlessAborted(answer, signal);
  }

  async #askNode(reference: string, onProgress: OnProgress): Promise<string> {
    onProgress(`Asking a node for ${reference}`);
    const pod = new Pod(this.api, "image", this.settings.start_seconds);
    const manifest = this.manifests.lookUp(reference, `/${randomUUID()}`);
    try {
      const id = await pod.create(manifest, ({ imageID }) => imageID || undefined, this.closing);
      await pod.delete();
      return id.replace(/^[a-z-]+:\/\//, "");
    } catch (error) {
      // CRI-O makes no container for a command that does not exist, and so never names its image.
      if (error instanceof NoContainer) return this.#askRegistryInstead(reference);
      throw error;
    }
  }

  async #askRegistryInstead(reference: string): Promise<string> {
    try {
      return await new RegistryImage(reference, await loginFor(reference, this.closing), this.closing).pinned();
    } catch (cause) {
      const next = "Name it by its digest, or let the runner reach that registry, with a login in DOCKER_CONFIG";
      const message = `Neither the node nor the registry gave the digest of ${reference}: ${reasonOf(cause)}. ${next}.`;
      throw new DrydockError("invalid", message, { cause });
    }
  }

  /** A node would hand out what it holds, and pull with its logins. */
  async #askRegistry(reference: string): Promise<string> {
    try {
      if (reference.startsWith("sha256:")) throw new Error("an id has no registry");
      return await new RegistryImage(reference, undefined, this.closing).pinned();
    } catch (cause) {
      throw new DrydockError("forbidden", `It was not shown without a login: ${reasonOf(cause)}.`, { cause });
    }
  }
}
