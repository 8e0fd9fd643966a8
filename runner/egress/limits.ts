import { KiB } from "../../protocol/limits.ts";

/** For each session. docs/egress.md lists them. */
export const egressLimits = {
  connections: 512,
  pipelinedRequests: 64,
  headerBytes: 64 * KiB,
  pathBytes: 8 * KiB,
  handshakeBytes: 32 * KiB,
  /** For each direction of a connection. Smaller buffers make an opened download stop and start at every record. */
  bufferBytes: 256 * KiB,
  idleMs: 15 * 60_000,
  connectMs: 30_000,
  spareConnections: 64,
  spareMs: 30_000,
  cachedCertificates: 256,
  openQuestions: 8,
  eventWindowMs: 5000,
  /** In one window, for allowed and for refused traffic each. */
  singleEvents: 50,
  foldedEvents: 20,
  refusalSentences: 10,
} as const;
