import type { GitAuthor } from "../../protocol/workspace.ts";
import { type GitOptions, git } from "./git.ts";

/** Whom the user's own git would name in a commit, if it is set up. */
export async function configuredAuthor(options: GitOptions): Promise<GitAuthor | undefined> {
  const asking = { ...options, answers: () => true };
  const listed = (await git(["config", "-z", "--get-regexp", "^user\\.(name|email)$"], asking)).split("\0");
  const [name, email] = ["user.name\n", "user.email\n"].map((key) =>
    listed
      .findLast((setting) => setting.startsWith(key))
      ?.slice(key.length, key.length + 200)
      .replace(/[<>\p{Cc}]/gu, ""),
  );
  return name && email ? { name, email } : undefined;
}

/** A server's users are mostly named by their email address. */
export const authorNamed = (user: string): GitAuthor => ({
  name: user.replace(/@.*/, ""),
  email: user.includes("@") ? user : `${user}@drydock.invalid`,
});
