import { z } from "zod";
import { sizeLimits } from "./limits.ts";

/** What a tunnel leads to in a session's sandbox. */
export const TunnelTarget = z.discriminatedUnion("kind", [
  z.strictObject({ kind: z.literal("shell") }),
  z.strictObject({ kind: z.literal("port"), port: z.int().min(1).max(65_535) }),
]);
export type TunnelTarget = z.infer<typeof TunnelTarget>;

export const Packet = z.strictObject({
  /** Where `data` starts among the sender's bytes. */
  offset: z.int().min(0),
  data: z.base64().max(Math.ceil(sizeLimits.packetBytes / 3) * 4),
  /** How many of the receiver's bytes have arrived. */
  ack: z.int().min(0),
  /** Asks for all that follows `ack` again, and for an answer even if there is nothing. */
  repeat: z.boolean(),
  /** The sender has hung up. */
  last: z.boolean().optional(),
});
export type Packet = z.infer<typeof Packet>;

/** What a tunnel's stream carries. Notices are the control plane's own. */
export type Relayed = Packet | { notice: "connected" | "peer_dropped" };

const cells = z.int().min(1).max(10_000);
export const TerminalSize = z.strictObject({ rows: cells, columns: cells });
export type TerminalSize = z.infer<typeof TerminalSize>;

export const NewTerminal = z.strictObject({ size: TerminalSize, term: z.string().regex(/^[\w.+-]{1,64}$/) });
export type NewTerminal = z.infer<typeof NewTerminal>;
