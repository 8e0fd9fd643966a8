import { type ChatRequest, startScriptedModel, type Turn } from "../../cli/demo/scripted-model.ts";
import { Client } from "../../protocol/client.ts";
import { nodeTransport } from "../../protocol/transport.ts";
import { type Command, Machine } from "../support/agent.ts";
import { TOKENS } from "../support/cluster.ts";
import { hasMinio, startMinio } from "../support/minio.ts";
import { hasPostgres, startPostgres } from "../support/postgres.ts";
import { resourcesOf } from "../support/sandbox.ts";
import { freePort } from "../support/server-process.ts";
import { counting } from "./counting.ts";
import { Relay } from "./relay.ts";

export const hasServers = hasPostgres && hasMinio;

/** One service on a machine of its own, started again and again. */
export class Service {
  process!: Command;
  /** Of the latest process. No two processes have the same. */
  name = "";
  readonly logs: Command[] = [];

  constructor(
    private readonly label: string,
    readonly machine: Machine,
    private readonly launch: (name: string) => Parameters<Machine["start"]>,
    private readonly ready: RegExp,
  ) {}

  /** As a supervisor does: a replica exits if it starts while its database or its store is away. */
  async start() {
    for (;;) {
      this.name = `${this.label}.${this.logs.length + 1}`;
      this.process = this.machine.start(...this.launch(this.name));
      this.logs.push(this.process);
      try {
        return void (await this.process.printed(this.ready));
      } catch (error) {
        if (!/cannot use (PostgreSQL|the S3 bucket)/.test(this.process.stderr)) throw error;
      }
    }
  }

  async restart(signal: NodeJS.Signals) {
    const code = await this.process.stop(signal);
    if (code !== (signal === "SIGKILL" ? null : 0)) {
      throw new Error(`${this.name} exited with ${code}:\n${this.process.stderr}`);
    }
    await this.start();
  }

  async pausedDuring(pause: () => Promise<unknown>) {
    this.process.child.kill("SIGSTOP");
    await pause().finally(() => this.process.child.kill("SIGCONT"));
  }

  containers = async () => (await resourcesOf(this.machine.home)).containers;
}

export interface FleetOptions {
  runners: number;
  slots: number;
  leaseSeconds: number;
  /** The `agent.js` that the replicas run, if not the test run's own. */
  serverBuild?: string;
}

export type Fleet = Awaited<ReturnType<typeof startFleet>>;

/** Two replicas behind a balancer, on PostgreSQL and MinIO, and runners with real sandboxes: all the built command. */
export async function startFleet({ runners: count, slots, leaseSeconds, serverBuild }: FleetOptions) {
  const [postgres, minio] = await Promise.all([startPostgres(), startMinio()]);
  const ports = [await freePort(), await freePort()];
  const balancer = await Relay.to(...ports);
  const databaseAddress = await Relay.to(postgres.port);
  const storeLink = await Relay.to(Number(new URL(minio.env.AWS_ENDPOINT_URL).port));
  const model = { script: counting((step) => step >= 12) as (request: ChatRequest) => Turn | Promise<Turn> };
  const provider = await startScriptedModel((request) => model.script(request));

  const replicas = ports.map((port, index) => {
    const machine = new Machine({
      ...TOKENS,
      ...minio.env,
      AWS_ENDPOINT_URL: storeLink.url,
      AGENT_S3_BUCKET: minio.bucket,
      DATABASE_URL: postgres.url.replace(`:${postgres.port}`, `:${databaseAddress.port}`),
    });
    machine.configure({ model: "openai/scripted", server: { lease_seconds: leaseSeconds } });
    if (serverBuild) machine.program = [process.execPath, serverBuild];
    return new Service(`replica-${index + 1}`, machine, () => [["serve", "--port", String(port)]], /Listening on/);
  });
  const runners = Array.from({ length: count }, (_, index) => {
    const machine = new Machine({ AGENT_RUNNER_TOKEN: TOKENS.AGENT_RUNNER_TOKEN, OPENAI_BASE_URL: provider.url });
    const args = ["runner", "--remote", balancer.url, "--slots", String(slots), "--name"];
    const launch = (name: string): Parameters<Machine["start"]> => [
      [...args, name],
      { env: { OPENAI_API_KEY: `key-of-${name}` } },
    ];
    return new Service(`runner-${index + 1}`, machine, launch, /runner ready/);
  });
  const user = new Machine({ AGENT_TOKEN: TOKENS.AGENT_ADMIN_TOKEN });
  user.configure({ limits: { steps: 10_000 } });
  const services = [...runners, ...replicas];
  const closing = new AbortController();

  async function close() {
    closing.abort();
    // A runner that is asked to stop would wait for a control plane that a failed test has left down.
    await Promise.all(services.map((service) => service.process?.stop("SIGKILL")));
    await Promise.all([user, ...services.map(({ machine }) => machine)].map((machine) => machine.close()));
    await Promise.all([balancer, databaseAddress, storeLink, provider].map((server) => server.close()));
    await Promise.all([postgres.stop(), minio.stop()]);
  }
  await Promise.all(services.map((service) => service.start())).catch(async (error) => {
    await close();
    throw error;
  });

  const transport = nodeTransport({ url: balancer.url });
  return {
    postgres,
    balancer,
    databaseAddress,
    storeLink,
    model,
    replicas,
    runners,
    user,
    client: new Client({
      transport: (exchange) => (closing.signal.aborted ? Promise.reject(closing.signal.reason) : transport(exchange)),
      token: () => TOKENS.AGENT_ADMIN_TOKEN,
      patienceMs: 120_000,
    }),
    /** Starts one of the user's commands. */
    agent: ([name, ...args]: string[], cwd?: string) => user.start([name, "--remote", balancer.url, ...args], { cwd }),
    /** The lines that any service has logged as errors. */
    errors: () =>
      services.flatMap(({ logs }) => logs.flatMap(({ stderr }) => stderr.match(/^\{"level":[56]0.*/gm) ?? [])),
    close,
  };
}
