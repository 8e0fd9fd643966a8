/** How a command line names a session. */
export const naming = (remote: string | null | undefined, session: string) =>
  remote ? `--remote ${remote} ${session}` : session;
