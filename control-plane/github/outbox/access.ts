import { DrydockError } from "../../../protocol/errors.ts";
import type { RepositoryAuth } from "../../../protocol/repositories.ts";
import type { Plane } from "../../plane.ts";
import { bindingFor, secretOf } from "../../repositories/access.ts";
import { apiOf } from "../addresses.ts";
import { appJwt } from "../app-token.ts";
import { GitHub, type Permissions, type Repository } from "../client.ts";
import type { Hold } from "./lanes.ts";
import type { Work } from "./work.ts";

/** A longer wait for a rate limit goes back to the outbox, which frees the repository's lane meanwhile. */
const PATIENCE_SECONDS = 5;
/** A token lasts an hour. */
const TOKEN_KEPT_MS = 50 * 60_000;

export interface Turn {
  plane: Plane;
  work: Work;
  hold: Hold;
}

export interface Site {
  github: GitHub;
  repository: Repository;
}

/** GitHub for one step. An App's token is made for it, for this repository and these permissions alone. */
export async function withSite<Result>(
  { plane, work: { project, url }, hold }: Turn,
  permissions: Permissions,
  use: (site: Site) => Promise<Result>,
): Promise<Result> {
  const bound = await bindingFor(plane.database.sql, project, url);
  const auth: RepositoryAuth | undefined = bound && JSON.parse(bound.row.auth);
  if (!bound || !auth || auth.kind === "ssh" || (permissions.contents === "write" && !bound.row.write)) {
    throw new DrydockError("forbidden", `Project ${project}'s binding of ${url} no longer allows this. Bind it again.`);
  }
  const secret = await secretOf(plane.secrets, bound.row);
  const place = new URL(bound.url);
  const [, owner = "", repo = ""] = place.pathname.replace(/\.git\/?$/, "").split("/");
  const connect = (token: () => string | Promise<string>) =>
    new GitHub({
      api: apiOf(place),
      ca: plane.operators.server.ca,
      patienceSeconds: PATIENCE_SECONDS,
      signal: hold.signal,
      async token() {
        const value = await token();
        hold.check();
        return value;
      },
    });

  let made: { token: string; until: number } | undefined;
  const github = connect(async () => {
    if (auth.kind === "token") return secret;
    if (made && made.until > Date.now()) return made.token;
    const app = connect(() => appJwt(auth.app, secret));
    const token = await app.installationToken(auth.installation, repo, permissions).finally(app.close);
    made = { token, until: Date.now() + TOKEN_KEPT_MS };
    return token;
  });
  return use({ github, repository: { owner, repo } }).finally(github.close);
}
