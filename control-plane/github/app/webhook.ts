import { createHmac, timingSafeEqual } from "node:crypto";
import { bytesUpTo } from "../../../protocol/bytes-up-to.ts";
import { DrydockError } from "../../../protocol/errors.ts";
import type { GitHubAppSettings } from "../../../protocol/github-app.ts";
import { MiB } from "../../../protocol/limits.ts";
import type { RepositoryAuth } from "../../../protocol/repositories.ts";
import { digestOf } from "../../../protocol/sha256.ts";
import { parseJson } from "../../api/input.ts";
import type { Chunks } from "../../artifacts/blobs.ts";
import type { Plane } from "../../plane.ts";
import { closest } from "../../repositories/matching.ts";
import type { Sql } from "../../store/database.ts";
import { addWork } from "../outbox/work.ts";
import { isServed, readWebhook } from "./triggers.ts";

/** Anybody can make the server hold this much. The events that are served stay far below it. */
const MOST_BYTES = 2 * MiB;

const unsigned = () =>
  new DrydockError(
    "unauthenticated",
    "The signature is wrong. Give the App the secret in AGENT_GITHUB_WEBHOOK_SECRET.",
  );

const tooLarge = () =>
  new DrydockError("too_large", `A webhook may have ${MOST_BYTES / MiB} MiB. Subscribe to fewer events.`);

async function verified(secret: string, signature: string | undefined, body: Chunks): Promise<Buffer> {
  const given = /^sha256=([\da-f]{64})$/.exec(signature ?? "")?.[1];
  if (!given) throw unsigned();
  const bytes = await bytesUpTo(body, MOST_BYTES, tooLarge);
  if (timingSafeEqual(createHmac("sha256", secret).update(bytes).digest(), Buffer.from(given, "hex"))) return bytes;
  throw unsigned();
}

async function placeOf(sql: Sql, { id, projects }: GitHubAppSettings, url: URL, installation: number) {
  const rows = await sql.selectFrom("repositories").selectAll().where("host", "=", url.hostname).execute();
  for (const project of projects) {
    const own = rows.filter((row) => row.project === project);
    const found = closest(own, url);
    const auth: RepositoryAuth | undefined = found && JSON.parse(found.row.auth);
    const isOurs = auth?.kind === "github_app" && auth.app === String(id) && auth.installation === String(installation);
    if (found && isOurs) return { project, url: found.url };
  }
  return undefined;
}

/** Stores what a webhook asks for, once. GitHub is not called until it has had its answer. */
export async function receive(
  { database: { sql }, githubApp }: Plane,
  header: (name: string) => string | undefined,
  body: Chunks,
) {
  if (!githubApp) {
    throw new DrydockError("unauthenticated", "This server has no GitHub App. Its operator sets server.github_app.");
  }
  const bytes = await verified(githubApp.secret, header("x-hub-signature-256"), body);
  const event = header("x-github-event") ?? "";
  const asked = isServed(event) && readWebhook(event, parseJson(bytes));
  if (!asked) return "ignored";
  const place = await placeOf(sql, githubApp, new URL(asked.url), asked.installation);
  if (!place) return "not bound";
  // The delivery's own id is a header, which the signature does not cover.
  const id = digestOf([asked.url, event, asked.identity]);
  const step = { stage: "plan", trigger: asked.trigger } as const;
  return (await addWork(sql, { id, ...place, subject: asked.subject, created_at: Date.now(), step }))
    ? "stored"
    : "repeated";
}
