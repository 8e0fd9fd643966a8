import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** All local state lives here. */
export const agentHome = () => resolve(process.env.AGENT_HOME || join(homedir(), ".drydock"));
