/** Keys are the start of a command. */
type ByCommand<Value> = Record<string, Value>;

/** What a reader would have done or typed around a command. All of it is shell. */
export interface Setting {
  before?: string;
  after?: string;
  /** In place of an example in the command. */
  fill?: Record<string, string>;
  input?: string;
  /** If the page says that it is not 0. */
  code?: number;
  /** It serves until it is stopped, and is ready once it prints this. Named groups become variables. */
  until?: RegExp;
  /** It names a public address, and opens no connection to it. */
  offline?: boolean;
}

/** In place of each example, on every page. Words in capitals, such as URL and ID, are variables. */
export const examples: Record<string, string> = {
  "https://example.com/team": "$GIT_HOST",
  "https://example.com": "$GIT_HOST",
  "https://git.example.com/web": "$GIT_HOST",
  "http://127.0.0.1:7070": "$URL",
  "~/.drydock": "$AGENT_HOME",
  "…": "$OPENAI_API_KEY",
};

const idOf = (list: string, field = "id") => `$(${list} --json | grep -o '"${field}":"[^"]*' | sed -n '1s/.*"//p')`;
const session = `agent exec --auto "Fix the failing test"; SESSION=${idOf("agent sessions")}`;
const repair = { before: "git checkout -q .", after: "--runs 1" };
const serving = { after: "--port 0", until: /Listening on (?<URL>\S+)\n/ };
const ONE_TASK = { after: "--only js-pagination --runs 1 --rounds 1" };

export const settings: Record<string, ByCommand<Setting>> = {
  "README.md": {
    "cd your-project": { fill: { "your-project": "." } },
    "agent login": { input: "$AGENT_TOKEN" },
    "agent repair": repair,
    "id=$(agent submit": { before: repair.before },
    "agent pull": { before: "agent logs --follow --remote $URL $id" },
  },
  "docs/api.md": {
    'auth="': {},
    'curl -H "$auth" -H': { after: "| tee reply.json" },
    "curl -N": { before: "SESSION=$(node -p 'require(\"./reply.json\").session_id')", until: /run_finished/ },
  },
  "docs/backup.md": {
    "agent backup": { before: "AGENT_HOME=$SERVER_HOME" },
    "agent restore": { before: "AGENT_HOME=$PWD/empty-home" },
    "agent serve": serving,
  },
  "docs/browser.md": {
    "agent artifacts$": { before: session },
    "agent artifacts SESSION": { before: `NAME=${idOf("agent artifacts", "name")}` },
  },
  "docs/cli.md": {
    "agent exec --session": { before: `SESSION=${idOf("agent sessions")}`, fill: { "3f2c": "$SESSION" } },
    "source <(agent completion zsh)": {
      fill: {
        "source <(agent completion zsh)": "zsh -fc 'autoload compinit; compinit -u -D; source <(agent completion zsh)'",
      },
    },
    "agent completion fish": {
      fill: { "agent completion fish | source": "fish --no-config -c 'agent completion fish | source'" },
    },
  },
  "docs/console.md": { "agent web": { until: /\/console\/#\/link\/\S+/ } },
  "docs/deploy.md": {
    "agent exec": { before: 'mkdir -p examples; cp -r "$CHECKOUT/examples/bill-splitter" examples' },
  },
  "docs/eval.md": {
    "agent eval --model": ONE_TASK,
    "agent eval my-tasks/": { after: "--runs 1" },
    "agent export-task": { before: session },
  },
  "docs/mcp.md": {
    "agent mcp add tracker": { offline: true },
    "agent mcp secret": { input: "a-token-for-the-tracker" },
  },
  "docs/memory.md": {
    "agent memory keep": { before: `agent exec --auto "Remember this"; ID=${idOf("agent memory list")}` },
  },
  "docs/monitoring.md": { "agent runners drain": { before: `NAME=${idOf("agent runners --remote $URL", "name")}` } },
  "docs/operations.md": {
    "agent serve": serving,
    "AGENT_RUNNER_TOKEN_FILE=": { until: /runner ready/ },
  },
  "docs/private.md": { "agent repos add": { input: "a-token-for-the-git-host" } },
  "docs/remote.md": {
    "agent forward": {
      before: "agent logs --follow --remote $URL $id",
      after: "--local-port 0",
      until: /127\.0\.0\.1:\d+/,
    },
    "agent handoff": { before: session },
  },
  "docs/repair.md": {
    "agent repair": repair,
    "agent repair --auto --remote": {
      after: "--runs 1 --out .",
      before: "echo a-token-for-the-git-host | agent repos add $GIT_HOST/app.git --write --remote $URL",
    },
    "agent repair --auto --check pytest": { ...repair, fill: { pytest: "'sh check.sh'" } },
    'agent repair --check "npm test" --patch': {
      before: "git diff >theirs.patch; git checkout -q .",
      after: "--runs 1",
    },
  },
  "docs/schedules.md": {
    "agent schedule add --at": { fill: { "2030": String(new Date().getFullYear() + 2) } },
    "agent webhooks add": { input: "$RECEIVER" },
    "agent webhooks test": { before: `ID=${idOf("agent webhooks list")}` },
  },
  "docs/secrets.md": {
    "agent secrets set": { input: "a-token-for-the-git-host" },
    "gh auth token": { fill: { "gh auth token": "echo another-token-for-the-git-host" } },
    "agent policy check": { code: 1 },
    "agent policy check https": { offline: true, code: 1 },
  },
  "docs/team.md": {
    "agent projects add": { fill: { web: "site" } },
    "agent login": { input: "$AGENT_TOKEN" },
    "agent tokens revoke": { before: `ID=${idOf("agent tokens create spare --remote $URL")}` },
  },
  "docs/time-travel.md": {
    "agent undo": { before: `${session}; PARENT=$SESSION FORK=$(agent fork $SESSION)` },
  },
};

/** By page, the commands that cannot run in this set-up, and why. A key that ends in `$` is a whole command. */
export const notRun: Record<string, ByCommand<string>> = {
  "README.md": {
    "npm start": "It installs packages and an engine on the machine.",
    "npm test": "It is what runs this test.",
    "npm install --global": "It installs from a registry.",
    agent$: "It needs a terminal; see tests/tui.",
    "agent --continue": "It needs a terminal; see tests/tui.",
    "agent attach": "It needs a terminal; see tests/tui.",
  },
  "docs/backup.md": { "export DATABASE_URL": "It names the reader's PostgreSQL and S3; see tests/backup." },
  "docs/browser.md": {
    "agent exec": "It builds an image with a browser.",
    "docker build": "It pulls a public image.",
  },
  "docs/deploy.md": {
    "(umask 077": "It belongs to the Compose stack; see tests/deploy.",
    "deploy/compose/stack": "It belongs to the Compose stack; see tests/deploy.",
    systemctl: "It needs systemd and Podman.",
    "export DOCKER_HOST": "It needs systemd and Podman.",
    "npm run images": "It needs a registry.",
    kubectl: "It needs a cluster; see tests/kubernetes.",
    "cat >my-values.yaml": "It needs a cluster; see tests/kubernetes.",
    helm: "It needs a cluster; see tests/kubernetes.",
  },
  "docs/editors.md": {
    "npm run vsix": "It writes to the checkout; see tests/editors.",
    "code --install-extension": "It needs VS Code.",
  },
  "docs/eval.md": { "agent eval verified.jsonl": "It needs SWE-bench's public repositories and images." },
  "docs/github-action.md": { "gh api": "It needs GitHub." },
  "docs/images.md": { "docker build": "It pulls a public image." },
  "docs/mcp.md": { "agent mcp login": "It needs a browser; see tests/mcp." },
  "docs/operations.md": {
    "export AGENT_ADMIN_TOKEN": "It names the reader's tokens.",
    "export DATABASE_URL": "It names the reader's PostgreSQL and S3.",
    "agent serve --host": "It listens beyond loopback.",
    "AGENT_RUNNER_TOKEN=": "It needs a public host.",
    "npm run chaos": "It takes minutes; see tests/chaos.",
    "SEED=7": "It takes minutes; see tests/chaos.",
  },
  "docs/remote.md": { "agent shell": "It needs a terminal; see tests/remote." },
  "docs/performance.md": { "npm run bench": "It takes minutes, on an idle machine." },
};
