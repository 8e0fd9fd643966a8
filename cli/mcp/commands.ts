import { whyNot } from "../../protocol/extensions/place.ts";
import { readServer } from "../../protocol/mcp/entries.ts";
import { Credential } from "../../protocol/policy.ts";
import { set as setSecret } from "../commands/secrets.ts";
import { UsageError } from "../exit.ts";
import { printJson, printTable, say } from "../output/print.ts";
import { treeIfAny } from "../tree/locate.ts";
import { catalogue } from "./catalogue.ts";
import { configuredServers, whatRuns } from "./configured.ts";
import { addToEgress, ruleFor } from "./egress.ts";
import { ServersFile } from "./file.ts";

interface AddOptions {
  project?: boolean;
  env?: string[];
  header?: string[];
  tools?: string;
  sse?: boolean;
}

/** A pair is not quoted back, as it may hold a secret. */
function tableOf(pairs: string[] | undefined, pattern: RegExp, usage: string) {
  const entries = pairs?.map((pair) => {
    const [, name, value = ""] = pattern.exec(pair) ?? [];
    if (!name) throw new UsageError(`Write it as ${usage}.`);
    return [name, value] as const;
  });
  return entries && Object.fromEntries(entries);
}

function entryFor(name: string, [first, ...args]: string[], options: AddOptions): Record<string, unknown> {
  const env = tableOf(options.env, /^(\w+)=(.*)$/s, "--env NAME=value");
  const headers = tableOf(options.header, /^([\w-]+):\s*(.*)$/, "--header 'Name: value'");
  const tools = options.tools?.split(",").map((tool) => tool.trim());
  if (first && /^https?:\/\//.test(first)) {
    if (env || args.length > 0)
      throw new UsageError("A server with a URL takes no arguments and no --env. Use --header.");
    return { type: options.sse ? "sse" : "http", url: first, headers, tools };
  }
  if (headers || options.sse) throw new UsageError("--header and --sse are for a server with a URL.");
  if (first) return { command: first, args, env, tools };
  const { entry } = catalogue.get(name) ?? {};
  if (entry) return { ...entry, ...(env && { env: { ...Object(entry.env), ...env } }), tools };
  throw new UsageError(
    `The catalogue has no ${name}; it has ${[...catalogue.keys()].join(", ")}. For another, give its URL, or -- and its command.`,
  );
}

function checked(name: string, entry: Record<string, unknown>) {
  try {
    return readServer(name, entry);
  } catch (error) {
    throw new UsageError(`${name} was not added: ${whyNot(error)}.`);
  }
}

export async function add(name: string, target: string[], options: AddOptions): Promise<void> {
  const entry = entryFor(name, target, options);
  const server = checked(name, entry);
  const file = await ServersFile.open(options);
  if (file.keyOf(name))
    throw new UsageError(`${file.path} already has ${name}. Remove it first, with: agent mcp remove`);
  const url = server.type === "stdio" ? null : URL.parse(server.url);
  file.set(name, entry);
  say(`Added ${name} to ${file.path}. Its tools are named mcp__${server.name}__*.`);
  if (url && !url.host.includes("$")) await addToEgress("allow", ruleFor(url));
  if (options.project) say("A project's servers run only once you trust them: agent trust grant");
}

export async function remove(name: string, options: { project?: boolean }): Promise<void> {
  const file = await ServersFile.open(options);
  const key = file.keyOf(name);
  if (!key) throw new Error(`${file.path} has no ${name}. See where each server is from with: agent mcp list`);
  file.set(key);
  say(`Removed ${name} from ${file.path}.`);
  if (options.project) say("What you trusted runs until you trust the change: agent trust grant");
}

export async function list(options: { catalogue?: boolean; json?: boolean }): Promise<void> {
  const known = [...catalogue].map(([name, { about, entry }]) => ({
    server: readServer(name, entry),
    from: about,
    trusted: true,
  }));
  const root = (await treeIfAny())?.root;
  const servers = options.catalogue ? known : await configuredServers(root);
  if (options.json) for (const { server, ...rest } of servers) printJson({ ...server, ...rest });
  else if (servers.length === 0) say("There are no MCP servers. See some to add with: agent mcp list --catalogue");
  else {
    const rows = servers.map(({ server, from, trusted }) => [
      server.name,
      trusted ? from : `${from} (not trusted)`,
      whatRuns(server),
    ]);
    printTable([["NAME", options.catalogue ? "ABOUT" : "FROM", "RUNS"], ...rows]);
  }
}

export async function secret(name: string, { host }: { host: string }, command: { args: string[] }): Promise<void> {
  const url = /^[\w.:[\]-]+$/.test(host) && URL.parse(`https://${host}`);
  if (!url) throw new UsageError("Write the host as api.example.com, or with a port as api.example.com:8443.");
  await setSecret(name, {}, command);
  await addToEgress("credentials", Credential.parse({ secret: name, ...ruleFor(url) }));
  await addToEgress("allow", ruleFor(url));
  say(`Write \${${name}} in a server's env or headers. It becomes the secret only in HTTPS requests to ${host}.`);
}
