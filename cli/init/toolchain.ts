import type { Folder } from "./folder.ts";

/** What one language's files in one folder call for. */
export interface Toolchain {
  /** As "Node with pnpm". */
  name: string;
  /** Drydock's own image that has its tools, if one does. */
  shipped?: "drydock/sandbox" | "drydock/java";
  /** A public image, if no shipped one has the tools in the version that the project asks for. */
  image?: string;
  setup?: string;
  check?: string;
  /** The check, for where somebody else's command has installed the dependencies. */
  plainCheck?: string;
}

export type Detector = (folder: Folder) => Toolchain | undefined;

/** What asdf's file says of a tool. */
export const toolVersion = (folder: Folder, tool: string, version: string) =>
  folder.match(".tool-versions", new RegExp(`^${tool}[ \\t]+(${version})`, "m"));
