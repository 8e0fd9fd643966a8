import type { PermissionMode } from "../../protocol/policy.ts";

/** The mode that a command's flags ask for, if they ask for one. */
export const modeIn = ({ auto, mode }: { auto?: boolean; mode?: PermissionMode }) => (auto ? "auto" : mode);
