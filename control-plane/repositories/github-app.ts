import { DrydockError, messageOf } from "../../protocol/errors.ts";
import type { RepositoryAuth } from "../../protocol/repositories.ts";
import { apiOf } from "../github/addresses.ts";
import { appJwt } from "../github/app-token.ts";
import { GitHub } from "../github/client.ts";

const PATIENCE_MS = 15_000;

interface Request extends Extract<RepositoryAuth, { kind: "github_app" }> {
  privateKey: string;
  repository: URL;
  write: boolean;
  ca: string | undefined;
}

/** A new token for one repository's contents. It lasts an hour, so none is kept for later. */
export async function installationToken({ app, installation, privateKey, repository, write, ca }: Request) {
  const api = apiOf(repository);
  const name = repository.pathname.split("/")[2]?.replace(/\.git$/, "") ?? "";
  const github = new GitHub({
    api,
    ca,
    token: () => appJwt(app, privateKey),
    signal: AbortSignal.timeout(PATIENCE_MS),
  });
  try {
    return await github.installationToken(installation, name, { contents: write ? "write" : "read" });
  } catch (cause) {
    const message = `${api} gave the App no token for ${name} (${messageOf(cause)}). Check the App's key, its installation on that repository and its Contents permission.`;
    throw new DrydockError("conflict", message, { cause });
  } finally {
    await github.close();
  }
}
