/** The one ref of a `commits` artifact. */
export const BUNDLE_REF = "refs/heads/agent";

/** What comes before the pack in such a git bundle. `head` is null on an unborn branch. */
export const bundleHeader = (head: string | null, tip: string) =>
  `# v2 git bundle\n${head ? `-${head} \n` : ""}${tip} ${BUNDLE_REF}\n\n`;
