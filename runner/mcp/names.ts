import picomatch from "picomatch";
import type { McpServer } from "../../protocol/mcp/servers.ts";
import { digestOf } from "../../protocol/sha256.ts";

const LONGEST = 64;

export const prefixOf = (server: string) => `mcp__${server}__`;

/** Drydock's own tool for each server's resources. */
export const READ_RESOURCE = "read_resource";

/** A name that every provider takes. It depends on no other tool, so permission rules and approvals keep their meaning. */
export function toolNameOf(server: string, tool: string): string {
  const plain = prefixOf(server) + tool;
  if (/^[\w-]+$/.test(tool) && plain.length <= LONGEST) return plain;
  const hash = digestOf(tool).slice(0, 8);
  return `${plain.replace(/[^\w-]/g, "_").slice(0, LONGEST - hash.length - 1)}_${hash}`;
}

/** Whether the entry lets the model have a tool, by the server's name for it. */
export function allowlistOf({ tools, denied_tools = [] }: McpServer): (tool: string) => boolean {
  const matcher = (patterns: string[]) => picomatch(patterns, { bash: true, dot: true, nonegate: true });
  const [isListed, isDenied] = [tools && matcher(tools), matcher(denied_tools)];
  return (tool) => (isListed?.(tool) ?? true) && !isDenied(tool);
}
