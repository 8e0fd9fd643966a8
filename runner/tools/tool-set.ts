import { messageOf } from "../../protocol/errors.ts";
import type { ToolSchema } from "../models/model.ts";
import { builtInTools } from "./catalogue.ts";
import { findTools, useTool } from "./on-demand.ts";
import { schemaOf } from "./schema.ts";
import type { Tool } from "./tool.ts";

/** Tools that are known only once something has started, like an MCP server's. They are always found on demand. */
export interface ToolSource {
  /** Tells the model what is here, like "mcp__github__*". It must not change during a session. */
  hint: string;
  /** Whether a tool of this name would be one of these. */
  owns(name: string): boolean;
  /** A rejection's message is shown to the model, as the reason why these are unavailable. `wanted` is being called. */
  list(signal: AbortSignal, wanted?: string): Promise<readonly Tool[]>;
}

interface ToolSetParts {
  sources?: readonly ToolSource[];
  /** Absent, every tool is offered. */
  offers?(name: string): boolean;
}

/** The tools of one job. `schemas` never changes, so the start of each request stays in the provider's cache. */
export class ToolSet {
  readonly schemas: readonly ToolSchema[];
  private readonly builtIn: readonly Tool[];
  private readonly sources: readonly ToolSource[];
  private readonly offers: (name: string) => boolean;

  constructor({ sources = [], offers = () => true }: ToolSetParts = {}) {
    this.sources = sources;
    this.offers = offers;
    const own = builtInTools.filter((tool) => tool !== findTools && tool !== useTool && offers(tool.name));
    const hints = [...own.filter((tool) => tool.onDemand).map(({ name }) => name), ...sources.map(({ hint }) => hint)];
    this.builtIn = hints.length ? [...own, findTools, useTool] : own;
    this.schemas = this.builtIn
      .filter((tool) => !tool.onDemand)
      .map((tool) => {
        const schema = schemaOf(tool);
        if (tool !== findTools) return schema;
        return { ...schema, description: `${schema.description} There are: ${hints.join(", ")}.` };
      });
  }

  /** Starts only the source that the name belongs to. */
  async find(name: string, signal: AbortSignal): Promise<Tool | undefined> {
    const builtIn = this.builtIn.find((tool) => tool.name === name);
    if (builtIn || !this.offers(name)) return builtIn;
    const listed = await this.sources.find((source) => source.owns(name))?.list(signal, name);
    return listed?.find((tool) => tool.name === name);
  }

  async onDemand(signal: AbortSignal): Promise<{ found: Tool[]; problems: string[] }> {
    const problems: string[] = [];
    const listed = await Promise.all(
      this.sources.map((source) =>
        source.list(signal).catch((error) => {
          problems.push(`${source.hint} is unavailable: ${messageOf(error)}`);
          return [];
        }),
      ),
    );
    const brought = listed.flat().filter(({ name }) => this.offers(name));
    return { found: [...this.builtIn.filter((tool) => tool.onDemand), ...brought], problems };
  }
}
