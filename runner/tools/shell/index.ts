import type { Tool } from "../tool.ts";
import { bashOutput, killShell, listShells, writeStdin } from "./background.ts";
import { bash } from "./bash.ts";

export const shellTools: Tool[] = [bash, bashOutput, writeStdin, listShells, killShell];
