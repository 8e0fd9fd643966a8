import { posix } from "node:path";
import { isKind } from "../../protocol/errors.ts";
import { type EgressPolicy, type PermissionMode, Policy, Restriction, restrict } from "../../protocol/policy.ts";
import { check } from "../../runner/egress/decide.ts";
import { addressOf, namesHost } from "../../runner/egress/host-patterns.ts";
import { formatTarget, parseUrl } from "../../runner/egress/hosts.ts";
import { coversPort, rulesOf } from "../../runner/egress/rules.ts";
import { judgeCall } from "../../runner/permissions/judge.ts";
import { sandboxPaths } from "../../runner/toolbox/operation.ts";
import { toolsByName } from "../../runner/tools/catalogue.ts";
import { restrictionOf } from "../config/layers.ts";
import { loadConfig, readProjectConfig } from "../config/load.ts";
import type { Config } from "../config/schema.ts";
import { configDigest } from "../config/trust.ts";
import { connect, type RemoteOption } from "../connect.ts";
import { exitCodes, UsageError } from "../exit.ts";
import { findProject } from "../find-project.ts";
import { agentHome } from "../home.ts";
import { print, printJson } from "../output/print.ts";
import { treeIfAny } from "../tree/locate.ts";

interface Options extends RemoteOption {
  method?: string;
  command?: string;
  tool?: string;
  path?: string;
  mode?: PermissionMode;
  project?: string;
  cwd?: string;
  json?: boolean;
}

interface Explanation {
  verdict: "allow" | "ask" | "deny";
  subject: string;
  reason: string;
  notes: string[];
}

const USAGE = "Give one thing to check: a host or URL, --command TEXT, or --tool NAME with --path PATH.";

function explainTarget(policy: EgressPolicy, text: string, method: string | undefined): Explanation {
  const isUrl = parseUrl(text) !== undefined;
  if (method && !isUrl) throw new UsageError("--method needs a URL, like https://example.com/path.");
  const { verdict, reason, host, port } = check(policy, text, method);
  const subject = isUrl ? `${(method ?? "GET").toUpperCase()} ${text}` : formatTarget({ host, port });
  if (verdict === "deny") return { verdict, subject, reason, notes: [] };

  const { credentials, registries } = rulesOf(policy);
  const notes = [...policy.credentials, ...policy.registries].flatMap(({ secret }, index) => {
    const rule = [...credentials, ...registries][index];
    const applies = secret && rule && namesHost(rule.host, host) && coversPort(rule, port);
    return applies ? [`Over TLS, its requests may carry the secret ${secret}.`] : [];
  });
  if (!addressOf(host)) notes.push("The name was not looked up. A private address behind it needs a rule too.");
  return { verdict, subject, reason, notes };
}

async function explainCall(policy: Policy, options: Options, mode: PermissionMode, cwd: string): Promise<Explanation> {
  const { command, path, tool: name = "bash" } = options;
  const tool = toolsByName.get(name);
  if (!tool) throw new UsageError(`There is no tool ${name}. Name one of: ${[...toolsByName.keys()].join(", ")}.`);
  // Only a tool that executes is given commands, and only the others are given paths.
  const misfit = tool.effect === "execute" ? path : command;
  if (misfit !== undefined || (tool.subject && (command ?? path) === undefined)) {
    throw new UsageError(`Check ${name} with ${tool.effect === "execute" ? "--command TEXT" : "--path PATH"}.`);
  }
  const call = { tool: name, effect: tool.effect, cwd, subject: path === undefined ? { command } : { paths: [path] } };
  const { verdict, reason, scope } = await judgeCall(call, { policy: policy.permissions, mode });
  return { verdict, subject: `${name} ${scope}`.trimEnd(), reason, notes: [] };
}

/** What a session started from this tree would run under. */
async function policyOf(config: Config, root: string | undefined, options: Options): Promise<Policy> {
  if (!options.remote) return Policy.parse(config.policy ?? {});
  const client = await connect(options);
  const project = await findProject(client, options);
  const query = { config: root && configDigest(await readProjectConfig(root)) };
  const { policy } = await client.call("GET /v1/projects/{project}/policy", { project, query });
  return restrict(policy, Restriction.parse(restrictionOf(config)));
}

export default async function policyCheck(target: string | undefined, options: Options): Promise<void> {
  const asksOfCall = (options.command ?? options.tool ?? options.path) !== undefined;
  if (asksOfCall === (target !== undefined) || (options.path !== undefined && !options.tool))
    throw new UsageError(USAGE);
  const tree = await treeIfAny(options.cwd);
  const config = await loadConfig(agentHome(), tree?.root, options);
  const policy = await policyOf(config, tree?.root, options);
  const cwd = posix.join(sandboxPaths.workspace, tree?.source.subdirectory ?? "");

  let explanation: Explanation;
  try {
    explanation =
      target === undefined
        ? await explainCall(policy, options, options.mode ?? config.mode ?? "default", cwd)
        : explainTarget(policy.egress, target, options.method);
  } catch (error) {
    throw isKind(error, "invalid") ? new UsageError(error.message) : error;
  }
  const { verdict, subject, reason, notes } = explanation;
  if (verdict === "ask")
    notes.push('A run asks with --ask, and refuses without it, unless the answer was once "always".');
  if (options.json) printJson(explanation);
  else print([`${verdict}: ${subject}`, reason, ...notes].join("\n    "));
  if (verdict !== "allow") process.exitCode = exitCodes.failed;
}
