import { mcpLimits } from "../../protocol/mcp/limits.ts";
import type { McpServer } from "../../protocol/mcp/servers.ts";
import type { Tool } from "../tools/tool.ts";
import { unlessAborted } from "../unless-aborted.ts";
import { keepOffer, recallOffer } from "./offers.ts";
import type { McpParts } from "./parts.ts";
import { Server } from "./server.ts";
import { type Offer, toolsOf } from "./tools.ts";

/** One server as the tool set meets it. */
export class ServerSource {
  readonly server: Server;
  /** Sessions share a list only where they share a volume: the same owner, on the same project. */
  private readonly key: string;
  private patience: AbortSignal | undefined;

  constructor(
    entry: McpServer,
    files: string | undefined,
    private readonly parts: McpParts,
  ) {
    this.server = new Server(entry, files, parts, (tools) => this.keep(tools));
    this.key = JSON.stringify([parts.job.volume_key, entry, files]);
  }

  /** A server whose list is known is not started for it, and a search does not wait long for one that is slow. */
  async list(signal: AbortSignal, wanted?: string): Promise<Tool[]> {
    const offer = recallOffer(this.key);
    const known = offer && toolsOf(offer, this.server, this.parts);
    const isEnough = known && (wanted === undefined || known.some(({ name }) => name === wanted));
    if (isEnough && !this.server.isRunning) return known;
    if (wanted !== undefined) return this.read(signal);

    await this.parts.environment;
    const patience = this.patience ?? AbortSignal.timeout(mcpLimits.searchWaitMs);
    this.patience = patience;
    // Even with no patience left, a list that is at hand is given.
    const late = AbortSignal.any([signal, patience.aborted ? AbortSignal.timeout(50) : patience]);
    const reading = this.read(this.parts.signal).finally(() => {
      this.patience = undefined;
    });
    return unlessAborted(reading, late).catch((error) => {
      if (!late.aborted) throw error;
      if (known) return known;
      throw new Error("It is still starting. Search again later, or call one of its tools by name, which waits.");
    });
  }

  async read(signal: AbortSignal): Promise<Tool[]> {
    return toolsOf(this.keep(await this.server.list("tools", signal)), this.server, this.parts);
  }

  private keep(tools: Offer["tools"]): Offer {
    const offer = { tools, hasResources: this.server.hasResources };
    keepOffer(this.key, offer);
    return offer;
  }
}
