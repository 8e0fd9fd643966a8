import { readLog } from "../../../protocol/history.ts";
import type { McpReport } from "../../../protocol/mcp/servers.ts";
import { oneLine } from "../../../protocol/shorten.ts";
import { McpReports } from "../../mcp/reports.ts";
import { inert } from "../../output/print.ts";
import type { App } from "../app.ts";
import { t } from "../language.ts";
import type { SlashCommand } from "./list.ts";

const inertLine = (text: string) => oneLine(inert(text));

/** The runner fetches the prompt, so the line is sent as it is. */
export const promptCommands = (reports: McpReports): SlashCommand[] =>
  [...reports.values()].flatMap(({ server, prompts = [] }) =>
    prompts
      .map(({ name, about }) => ({ name: `mcp__${server}__${name.replace(/\s/g, "_")}`, about }))
      .filter(({ name }) => /^[\w.:-]+$/.test(name))
      .map(({ name, about }) => ({
        name,
        about: () => inertLine(about),
        run: (app, typed) => app.send(`/${name} ${typed}`),
      })),
  );

/** What `@` completes to, besides files. */
export const resourceMentions = (reports: McpReports): string[] =>
  [...reports.values()].flatMap(({ server, resources = [] }) =>
    resources.flatMap(({ name }) => (/^[!-~]+$/.test(name) ? `${server}:${name}` : [])),
  );

/** Attaching shows only the end of a log, and a server may have spoken before that. */
async function allReports(app: App): Promise<McpReports> {
  const reports = new McpReports();
  if (!app.attachment) return reports;
  const { id, last_seq } = await app.session();
  for await (const event of readLog(await app.client(), id, { through: last_seq, types: ["mcp_server"] }))
    reports.apply(event);
  return reports;
}

function statusOf({ status, error = "", tools, prompts = [], resources = [] }: McpReport, isActive: boolean): string {
  if (status === "failed") return t(`failed: ${inertLine(error)}`, `出错：${inertLine(error)}`);
  const state = status === "ready" && isActive ? t("running", "运行中") : t("idle", "空闲");
  if (tools === undefined) return state;
  return t(
    `${state}; ${tools} tools, ${prompts.length} prompts, ${resources.length} resources`,
    `${state}；${tools} 个工具，${prompts.length} 个提示词，${resources.length} 个资源`,
  );
}

async function showStatus(app: App): Promise<void> {
  const { configuredServers } = await import("../../mcp/configured.ts");
  const rows = new Map<string, string>();
  for (const { server, trusted } of (await configuredServers(app.tree?.root)).reverse()) {
    const untrusted = t("not trusted: agent trust grant", "未受信任：agent trust grant");
    rows.set(server.name, trusted ? t("starts when first needed", "首次需要时启动") : untrusted);
  }
  for (const [name, report] of await allReports(app))
    rows.set(name, statusOf(report, app.attachment?.isActive === true));
  if (rows.size > 0) app.transcript.facts([...rows].sort());
  else
    app.transcript.note(
      t("There are no MCP servers. See: agent mcp add --help", "没有 MCP 服务器。请看：agent mcp add --help"),
    );
}

export const mcp: SlashCommand = {
  name: "mcp",
  takes: "[logs|restart] [server]",
  about: () => t("How MCP servers are; read a log, or start them afresh", "MCP 服务器的状态、日志和重启"),
  async run(app, argument) {
    const [action, server = ""] = argument.trim().split(/\s+/);
    if (!action) return showStatus(app);
    if (action === "restart") return app.send(`!/mcp restart ${server}`);
    if (action !== "logs" || !server) throw new Error("/mcp, /mcp logs SERVER, /mcp restart [SERVER]");
    const log = (await allReports(app)).get(server)?.log?.trim();
    const none = t(
      `${server} has no log in this session. One is kept when it fails, and when a run ends.`,
      `${server} 在本会话中没有日志。日志在出错或运行结束时保存。`,
    );
    app.transcript.note(log ? inert(log) : none);
  },
};
