import { appJwt } from "../../control-plane/github/app-token.ts";
import { GitHub, type Repository } from "../../control-plane/github/client.ts";
import { UsageError } from "../exit.ts";
import type { Inputs } from "./inputs.ts";
import { variable } from "./workflow.ts";

export async function withGitHub<Result>(
  token: string | Promise<string>,
  use: (github: GitHub) => Promise<Result>,
): Promise<Result> {
  const github = new GitHub({ api: variable("GITHUB_API_URL"), token: () => token });
  return use(github).finally(github.close);
}

/** Gives what makes the token to deliver with. An App's lasts an hour, so it is made only once the repair is over. */
export function deliveryToken(inputs: Inputs, repository: Repository): () => Promise<string> {
  const { "app-id": app, "app-private-key": key } = inputs;
  if (!app && !key) return async () => inputs["github-token"];
  if (!app || !key) throw new UsageError("Give both of the inputs app-id and app-private-key, or neither.");
  return async () =>
    withGitHub(await appJwt(app, key), async (github) => {
      const { data: installation } = await github.request("GET /repos/{owner}/{repo}/installation", { ...repository });
      return github.installationToken(installation.id, repository.repo, { contents: "write", pull_requests: "write" });
    });
}
