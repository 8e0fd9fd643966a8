import { AgentType } from "./extensions.ts";
import { listIn, type Markdown, type MarkdownFile, readDefinitions } from "./front-matter.ts";
import { oneLine } from "./shorten.ts";

const DESCRIPTION_LENGTH = 500;

/** Claude Code's names, where they are not just ours in another case. */
const ALIASES = new Map([
  ["MultiEdit", "edit"],
  ["LS", "glob"],
  ["Agent", "task"],
]);

function toolNamed(name: string): string {
  if (name.startsWith("mcp__")) return name;
  return ALIASES.get(name) ?? name.replace(/(?<=[a-z])(?=[A-Z])/g, "_").toLowerCase();
}

function agentIn({ fields, body }: Markdown, path: string): AgentType {
  const { name = /([^/\\]*)\.md$/i.exec(path)?.[1], description, model } = fields;
  if (typeof description !== "string" || !description.trim()) throw new Error("its front matter has no `description`");
  const { data, error } = AgentType.safeParse({
    name: String(name),
    description: oneLine(description).slice(0, DESCRIPTION_LENGTH).toWellFormed(),
    instructions: body,
    // `Bash(git diff)` names no tool, so it allows none; as a denial it takes the whole tool.
    tools: listIn(fields.tools)?.map(toolNamed),
    denied_tools: listIn(fields.denied_tools ?? fields.disallowedTools)?.map((tool) =>
      toolNamed(tool.replace(/\(.*/s, "")),
    ),
    // A word like `sonnet` or `inherit` names no provider.
    model: String(model).includes("/") ? model : undefined,
    read_only: fields.read_only ?? (fields.permissionMode === "plan" || undefined),
    steps: fields.steps ?? fields.maxTurns,
  });
  if (data) return data;
  throw new Error(error.issues.map((issue) => `\`${String(issue.path[0])}\` is wrong (${issue.message})`).join(", "));
}

/** A model decides where the code goes and what it costs, so only trusted files may choose one. */
export function readAgents(files: readonly MarkdownFile[], trusted: boolean) {
  const { definitions, problems } = readDefinitions(files, agentIn);
  for (const agent of definitions.filter(({ model }) => model && !trusted)) {
    problems.push(
      `The subagent ${agent.name} runs on the session's model, not ${agent.model}, because its project is not trusted. Read its file, then run: agent trust grant`,
    );
    agent.model = undefined;
  }
  return { agents: definitions, problems };
}
