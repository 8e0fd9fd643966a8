import type Docker from "dockerode";
import { DrydockError, messageOf } from "../../protocol/errors.ts";
import { loginFor } from "./credentials.ts";
import { statusOf } from "./failures.ts";
import { engineMessages, type OnProgress, printableLine, throttled } from "./progress.ts";

const megabytes = (bytes: number) => Math.round(bytes / 1e6);

/** The login to pull with, and what to advise if the registry then refuses. */
async function signedIn(reference: string, signal?: AbortSignal) {
  try {
    const login = await loginFor(reference, signal);
    return {
      login,
      advice: `${login ? "check that your login may read it, or " : ""}run \`docker login\` where the runner runs`,
    };
  } catch (error) {
    // A broken helper must not stand in the way of public images.
    return { login: undefined, advice: `mend this where the runner runs: ${messageOf(error)}` };
  }
}

const anonymous = {
  login: undefined,
  advice: "ask the operator to name it in policy.images, or on your own machine run `agent trust grant`",
};

/** With `signIn`, it uses what `docker login` stored for that registry. */
export async function pullImage(
  docker: Docker,
  reference: string,
  onProgress: OnProgress,
  signal?: AbortSignal,
  signIn = false,
) {
  onProgress(`Pulling ${reference}`);
  const { login, advice } = signIn ? await signedIn(reference, signal) : anonymous;
  const report = throttled(onProgress);
  const layers = new Map<string | undefined, number>();
  let received = 0;
  try {
    const stream = await docker.pull(reference, { abortSignal: signal, authconfig: login });
    for await (const { id, status, progressDetail } of engineMessages(stream)) {
      if (status === "Downloading" && progressDetail?.current) {
        received += progressDetail.current - (layers.get(id) ?? 0);
        layers.set(id, progressDetail.current);
      }
      report(`Pulling ${reference}: ${megabytes(received)} MB received${status === "Extracting" ? ", unpacking" : ""}`);
    }
  } catch (cause) {
    signal?.throwIfAborted();
    throw pullFailure(reference, cause, advice);
  }
}

function pullFailure(reference: string, cause: unknown, advice: string) {
  const statusCode = statusOf(cause);
  const reason = printableLine(messageOf(cause).replace(/^\(HTTP code \d+\).*? - /, "")).slice(0, 1000);
  const failed = `The image ${reference} could not be pulled: ${reason}.`;
  if (statusCode === 400 || /invalid reference format/.test(reason)) {
    return new DrydockError("invalid", `${failed} Write it as name:tag or name@sha256:digest.`, { cause });
  }
  if (statusCode === 404 || /manifest unknown|denied|unauthorized|no basic auth|no matching manifest/i.test(reason)) {
    const next = `Check its name and tag; if it is private, ${advice}.`;
    return new DrydockError("not_found", `${failed} ${next}`, { cause });
  }
  const next = "Check that the engine can reach its registry and has disk space, then try again.";
  return new DrydockError("unavailable", `${failed} ${next}`, { cause });
}
