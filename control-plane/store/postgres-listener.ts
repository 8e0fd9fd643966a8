import pg from "pg";
import type { Logger } from "pino";
import { messageOf } from "../../protocol/errors.ts";
import type { Signals, Topic } from "./database.ts";
import { payloadReader } from "./notifications.ts";

export const CHANNEL = "drydock";
export const CHANGES_CHANNEL = "drydock_changes";
export const RELAY_CHANNEL = "drydock_relay";
const RETRY_MS = 200;
/** A connection whose other end vanished, or is no longer the primary, looks the same as a quiet one. */
const PROBE = { everyMs: 1000, timeoutMs: 5000 };

/** A standby or a demoted primary answers reads, but with the past, and it hears no news. */
export async function requirePrimary(client: pg.ClientBase): Promise<void> {
  const { rows } = await client.query("show transaction_read_only");
  if (rows[0].transaction_read_only === "on") throw new Error("the server is read-only");
}

/** Keeps one connection listening for the news of every replica, and returns the function that ends it. */
export async function listen(
  config: pg.ClientConfig,
  signals: Signals,
  log: Logger,
  onLost: () => void,
): Promise<() => void> {
  let client: pg.Client;
  let timer: NodeJS.Timeout | undefined;
  let stopped = false;

  async function connect() {
    const mine = new pg.Client({ ...config, query_timeout: PROBE.timeoutMs });
    client = mine;
    const read = payloadReader();
    mine.on("error", (error) => stopped || log.warn({ cause: error.message }, "lost the connection to PostgreSQL"));
    mine.on("notification", ({ channel, payload = "" }) => {
      if (channel === CHANGES_CHANNEL) signals.emit("changed", payload as Topic);
      else if (channel === RELAY_CHANNEL) signals.emit("relayed", payload);
      else for (const news of read(payload)) signals.emit("news", news);
    });
    try {
      await mine.connect();
      await requirePrimary(mine);
      await mine.query(`listen ${CHANNEL}; listen ${CHANGES_CHANNEL}; listen ${RELAY_CHANNEL}`);
    } catch (error) {
      mine.connection.stream.destroy();
      throw error;
    }
    const cut = (error: unknown) => mine.connection.stream.destroy(new Error(messageOf(error)));
    timer = setInterval(() => requirePrimary(mine).catch(cut), PROBE.everyMs);
    mine.once("end", () => {
      if (!stopped) onLost();
      retry();
    });
  }

  function retry() {
    clearInterval(timer);
    if (!stopped) timer = setTimeout(() => connect().then(() => signals.emit("reconnected"), retry), RETRY_MS);
  }

  await connect();
  return () => {
    stopped = true;
    clearInterval(timer);
    void client.end();
  };
}
