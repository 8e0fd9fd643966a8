import pg from "pg";
import type { Logger } from "pino";
import type { Signals } from "./database.ts";
import { payloadReader } from "./notifications.ts";

export const CHANNEL = "drydock";
const RETRY_MS = 200;
/** A connection whose other end vanished looks the same as a quiet one. */
const PROBE_MS = 5000;

/** Keeps one connection listening for the news of every replica, and returns the function that ends it. */
export async function listen(config: pg.ClientConfig, signals: Signals, log: Logger): Promise<() => void> {
  let client: pg.Client;
  let timer: NodeJS.Timeout | undefined;
  let stopped = false;

  async function connect() {
    const mine = new pg.Client({ ...config, query_timeout: PROBE_MS });
    client = mine;
    const read = payloadReader();
    mine.on("error", (error) => log.warn({ cause: error.message }, "lost the connection to PostgreSQL"));
    mine.on("notification", ({ payload = "" }) => {
      for (const news of read(payload)) signals.emit("news", news);
    });
    try {
      await mine.connect();
      await mine.query(`listen ${CHANNEL}`);
    } catch (error) {
      mine.connection.stream.destroy();
      throw error;
    }
    timer = setInterval(() => mine.query("select").catch(() => mine.connection.stream.destroy()), PROBE_MS);
    mine.once("end", retry);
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
