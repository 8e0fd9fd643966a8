import { dirname } from "node:path";
import { Machine, writeFiles } from "../support/agent.ts";
import { Cluster } from "../support/cluster.ts";
import { startMinio } from "../support/minio.ts";
import { startPostgres } from "../support/postgres.ts";
import { MODEL_PORT } from "./instant-model.ts";

const PROMPT = "Run the steps.";

/** An agent on its default settings, with a home folder of its own. */
export interface Contestant {
  /** Points it at the model, and gives the command that runs the task. */
  prepare(modelUrl: string): { argv: string[]; env: NodeJS.ProcessEnv };
  /** Whether its changes are made in the user's directory. */
  writesLocally: boolean;
  /** Absent for one that runs elsewhere. */
  machine?: Machine;
  /** Ends whatever it keeps running between tasks. */
  stop?(): Promise<unknown>;
  close(): Promise<void>;
}

function peer(argv: string[], env: NodeJS.ProcessEnv, files: (modelUrl: string) => Record<string, string>) {
  return async (): Promise<Contestant> => {
    const machine = new Machine({ SHELL: "/bin/bash", LANG: "C.UTF-8", DO_NOT_TRACK: "1", ...env });
    return {
      prepare(modelUrl) {
        writeFiles(machine.root, files(modelUrl));
        return { argv: [...argv, PROMPT], env: machine.env };
      },
      writesLocally: true,
      machine,
      close: () => machine.close(),
    };
  };
}

const pi = peer(
  ["pi", "--model", "bench/scripted", "-p"],
  {
    PATH: `${dirname(process.env.PI_NODE ?? process.execPath)}:${process.env.PATH}`,
    PI_OFFLINE: "1",
    PI_SKIP_VERSION_CHECK: "1",
    PI_TELEMETRY: "0",
  },
  (baseUrl) => ({
    ".pi/agent/models.json": JSON.stringify({
      providers: { bench: { baseUrl, api: "openai-completions", apiKey: "none", models: [{ id: "scripted" }] } },
    }),
  }),
);

const codex = peer(["codex", "exec", "--strict-config", "--sandbox", "workspace-write"], {}, (url) => ({
  ".codex/config.toml": Object.entries({
    model: "scripted",
    model_provider: "bench",
    "model_providers.bench.name": "bench",
    "model_providers.bench.base_url": url,
    "model_providers.bench.wire_api": "responses",
    approval_policy: "never",
    "sandbox_workspace_write.exclude_slash_tmp": true,
    check_for_update_on_startup: false,
    "analytics.enabled": false,
    "feedback.enabled": false,
    "otel.metrics_exporter": "none",
    "features.plugins": false,
    "features.daemon_updates": false,
  })
    .map(([key, value]) => `${key} = ${JSON.stringify(value)}\n`)
    .join(""),
}));

const opencode = peer(
  ["opencode", "run"],
  {
    OPENCODE_DISABLE_AUTOUPDATE: "1",
    OPENCODE_DISABLE_MODELS_FETCH: "1",
    OPENCODE_DISABLE_LSP_DOWNLOAD: "1",
    npm_config_offline: "true",
  },
  (baseURL) => ({
    ".config/opencode/opencode.json": JSON.stringify({
      model: "bench/scripted",
      provider: {
        bench: { npm: "@ai-sdk/openai-compatible", options: { baseURL, apiKey: "none" }, models: { scripted: {} } },
      },
      autoupdate: false,
      share: "disabled",
    }),
  }),
);

export const modelEnv = (url: string) => ({
  AGENT_MODEL: "openai/scripted",
  OPENAI_BASE_URL: url,
  OPENAI_API_KEY: "sk-benchmark-key",
});

async function drydock(): Promise<Contestant> {
  const machine = new Machine();
  return {
    prepare: (url) => ({
      argv: [...machine.program, "exec", "--auto", PROMPT],
      env: { ...machine.env, ...modelEnv(url) },
    }),
    writesLocally: true,
    machine,
    stop: () => machine.run(["stop"]),
    close: () => machine.close(),
  };
}

async function drydockRemote(): Promise<Contestant> {
  const [postgres, minio] = await Promise.all([startPostgres(), startMinio()]);
  const stores = { ...minio.env, AGENT_S3_BUCKET: minio.bucket, DATABASE_URL: postgres.url };
  const cluster = new Cluster({ ...modelEnv(`http://127.0.0.1:${MODEL_PORT}/v1`), ...stores });
  await cluster.serve();
  await cluster.addRunner();
  return {
    prepare: () => ({
      argv: [...cluster.user.program, "exec", "--remote", cluster.url, "--auto", PROMPT],
      env: cluster.user.env,
    }),
    writesLocally: false,
    close: () => cluster.close().then(postgres.stop).then(minio.stop),
  };
}

export const contestants = {
  Drydock: drydock,
  "Drydock, remote": drydockRemote,
  pi,
  "Codex, sandboxed": codex,
  opencode,
};
export type ContestantName = keyof typeof contestants;

/** AGENTS, a pattern, chooses among them. */
export const chosenContestants = () =>
  (Object.keys(contestants) as ContestantName[]).filter((name) => new RegExp(process.env.AGENTS ?? "", "i").test(name));
