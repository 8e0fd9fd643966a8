import { EnvHttpProxyAgent, fetch, type Response } from "undici";
import { z } from "zod";
import { bytesUpTo } from "../../../protocol/bytes-up-to.ts";
import { MiB } from "../../../protocol/limits.ts";
import { sha256Of } from "../../../protocol/sha256.ts";
import { type Login, registryOf } from "../../engine/credentials.ts";

const REQUEST_MS = 30_000;
const MAX_BYTES = 4 * MiB;
const MAX_REDIRECTS = 5;

const MANIFEST_TYPES = ["oci.image.index.v1", "oci.image.manifest.v1"]
  .concat("docker.distribution.manifest.list.v2", "docker.distribution.manifest.v2")
  .map((type) => `application/vnd.${type}+json`)
  .join();

const Digest = z.string().regex(/^sha256:[0-9a-f]{64}$/);
const Platform = z.object({ os: z.string(), architecture: z.string() });
const Manifest = z.union([
  z.object({ config: z.object({ digest: Digest }) }),
  z.object({ manifests: z.array(z.object({ digest: Digest, platform: Platform.optional() })) }),
]);
const Words = z.array(z.string()).nullish();
const Text = z.string().nullish();
const Config = z.object({
  Entrypoint: Words,
  Cmd: Words,
  WorkingDir: Text,
  User: Text,
  Volumes: z.record(z.string(), z.unknown()).nullish(),
});
export type ImageConfig = z.infer<typeof Config>;
const Grant = z.object({ token: Text, access_token: Text });

let dispatcher: EnvHttpProxyAgent | undefined;

const bytesOf = ({ body }: Response) =>
  bytesUpTo(body ?? [], MAX_BYTES, () => new Error("its registry sent more than 4 MiB"));

/** Reads what Kubernetes does not tell of an image from its registry. No layer is fetched. */
export class RegistryImage {
  readonly #repository: string;
  readonly #version: string;
  readonly #path: string;
  readonly #root: URL;
  #authorization: string | undefined;

  constructor(
    reference: string,
    private readonly login: Login | undefined,
    private readonly signal: AbortSignal,
  ) {
    const [, repository = "", tag = "latest", digest] = /^(.*?)(?::([^/@]*))?(?:@(.*))?$/.exec(reference) ?? [];
    const host = registryOf(reference);
    const isHub = host === "index.docker.io";
    const path = isHub ? repository.replace(/^(index\.)?docker\.io\//, "") : repository.slice(host.length + 1);
    // As for an engine, only a registry on loopback may go without TLS.
    const scheme = /^(localhost|127\.0\.0\.1)(:|$)/.test(host) ? "http" : "https";
    this.#repository = repository;
    this.#version = digest ?? tag;
    this.#path = isHub && !path.includes("/") ? `library/${path}` : path;
    this.#root = new URL(`${scheme}://${isHub ? "registry-1.docker.io" : host}/v2/${this.#path}/`);
  }

  /** As `repository@digest`. */
  async pinned(): Promise<string> {
    return `${this.#repository}@${(await this.#read("manifests", this.#version)).digest}`;
  }

  async config(): Promise<ImageConfig> {
    let manifest = Manifest.parse((await this.#read("manifests", this.#version)).content);
    if ("manifests" in manifest) {
      const own = process.arch === "x64" ? "amd64" : process.arch;
      const linux = manifest.manifests.filter(({ platform }) => platform?.os === "linux");
      const chosen = linux.find(({ platform }) => platform?.architecture === own) ?? linux[0];
      if (chosen) manifest = Manifest.parse((await this.#read("manifests", chosen.digest)).content);
    }
    if ("manifests" in manifest) throw new Error("it has no image for Linux");
    return (
      z.object({ config: Config.nullish() }).parse((await this.#read("blobs", manifest.config.digest)).content)
        .config ?? {}
    );
  }

  async #read(kind: string, version: string): Promise<{ digest: string; content: unknown }> {
    const url = new URL(`${kind}/${version}`, this.#root);
    let reply = await this.#get(url, this.#authorization);
    if (reply.status === 401) {
      this.#authorization = await this.#answer(reply.headers.get("www-authenticate") ?? "");
      reply = await this.#get(url, this.#authorization);
    }
    if (reply.status !== 200) throw new Error(`its registry answered ${reply.status}`);
    const digest = `sha256:${sha256Of(reply.bytes)}`;
    if (version.includes(":") && version !== digest) throw new Error("its registry sent another image");
    return { digest, content: JSON.parse(reply.bytes.toString()) };
  }

  async #answer(challenge: string): Promise<string | undefined> {
    const { login } = this;
    const basic = login && "password" in login ? Buffer.from(`${login.username}:${login.password}`) : undefined;
    const authorization = basic && `Basic ${basic.toString("base64")}`;
    const parameter = (name: string) => new RegExp(`\\b${name}="([^"]*)"`).exec(challenge)?.[1] ?? "";
    if (!/^bearer /i.test(challenge)) return authorization;
    const url = new URL(parameter("realm"));
    url.searchParams.set("service", parameter("service"));
    url.searchParams.set("scope", `repository:${this.#path}:pull`);
    const { status, bytes } = await this.#get(url, authorization);
    if (status !== 200) throw new Error(`its registry's token service answered ${status}`);
    const { token, access_token } = Grant.parse(JSON.parse(bytes.toString()));
    return `Bearer ${token || access_token}`;
  }

  /** A registry says where to go next, so only TLS may lead away from it, and no login follows. */
  async #get(first: URL, authorization: string | undefined) {
    dispatcher ??= new EnvHttpProxyAgent();
    const signal = AbortSignal.any([this.signal, AbortSignal.timeout(REQUEST_MS)]);
    for (let url = first, redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      if (url.protocol !== "https:" && url.origin !== this.#root.origin)
        throw new Error("its registry pointed to an address without TLS");
      const headers = {
        accept: MANIFEST_TYPES,
        ...(authorization && url.origin === first.origin && { authorization }),
      };
      const response = await fetch(url, { headers, redirect: "manual", dispatcher, signal });
      const reply = { status: response.status, headers: response.headers, bytes: await bytesOf(response) };
      const location = reply.headers.get("location");
      if (!location || reply.status < 300 || reply.status > 399) return reply;
      url = new URL(location, url);
    }
    throw new Error("its registry redirects too often");
  }
}
