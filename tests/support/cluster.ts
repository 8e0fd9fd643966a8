import { type Command, Machine } from "./agent.ts";
import { freePort } from "./server-process.ts";

export const TOKENS = {
  AGENT_ADMIN_TOKEN: "cluster-admin-token-for-tests",
  AGENT_RUNNER_TOKEN: "cluster-runner-token-for-tests",
};

/** A control plane, runners and a user, as separate processes that share nothing but the server's address. */
export class Cluster {
  readonly server: Machine;
  readonly runners: Machine;
  readonly user = new Machine({ AGENT_TOKEN: TOKENS.AGENT_ADMIN_TOKEN });
  url = "";

  constructor(serverEnv: NodeJS.ProcessEnv = {}, runnerEnv: NodeJS.ProcessEnv = {}) {
    this.server = new Machine({ ...TOKENS, ...serverEnv });
    this.runners = new Machine({ AGENT_RUNNER_TOKEN: TOKENS.AGENT_RUNNER_TOKEN, ...runnerEnv });
  }

  /** Starts the control plane, on its earlier port if it has run before. */
  async serve(env?: NodeJS.ProcessEnv): Promise<Command> {
    const port = this.url ? new URL(this.url).port : String(await freePort());
    const command = this.server.start(["serve", "--port", port], { env });
    this.url = (await command.printed(/Listening on (\S+)\n/))[1];
    return command;
  }

  async addRunner(env?: NodeJS.ProcessEnv): Promise<Command> {
    const command = this.runners.start(["runner", "--remote", this.url], { env });
    await command.printed(/runner ready/);
    return command;
  }

  /** Gives the environment of a new user who is no admin. */
  async addMember(user: string, project = "default") {
    const asAdmin = (...args: string[]) => this.user.run([...args, "--remote", this.url]);
    await asAdmin("users", "add", user);
    await asAdmin("projects", "set-role", project, user, "member");
    return { AGENT_TOKEN: (await asAdmin("tokens", "create", "laptop", "--user", user)).stdout.trim() };
  }

  start([name, ...args]: string[], options?: Parameters<Machine["start"]>[1]) {
    return this.user.start([name, "--remote", this.url, ...args], options);
  }

  run(...args: Parameters<Cluster["start"]>) {
    return this.start(...args).done();
  }

  async close() {
    for (const machine of [this.user, this.runners, this.server]) await machine.close();
  }
}
