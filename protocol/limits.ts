export const KiB = 1024;
export const MiB = 1024 * KiB;
export const GiB = 1024 * MiB;

export const DAY_MS = 86_400_000;

/** How long work that is under way waits for a control plane, a database or an artifact store to come back. */
export const OUTAGE_PATIENCE_MS = 60 * 60_000;

/** Sizes that both ends of the API enforce. docs/api.md lists them. */
export const sizeLimits = {
  configBytes: 256 * KiB,
  promptBytes: 1 * MiB,
  promptImages: 8,
  /** Of all a prompt's images together. */
  promptImageBytes: 8 * MiB,
  promptRequestBytes: 16 * MiB,
  requestBytes: 4 * MiB,
  eventBatchBytes: 32 * MiB,
  eventBatchCount: 500,
  /** Of a session that is forked or moved. */
  logBytes: 128 * MiB,
  artifactBytes: 4 * GiB,
  packetBytes: 256 * KiB,
  secretBytes: 8 * KiB,
  secretCount: 100,
  treeFiles: 500_000,
  treeBytes: 2 * GiB,
} as const;
