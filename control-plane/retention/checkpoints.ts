import type { EventOf } from "../../protocol/events.ts";
import { eventsOf } from "../sessions/log.ts";
import type { SessionRecord } from "../sessions/record.ts";
import type { Sql } from "../store/database.ts";
import { noteGarbage } from "./blobs.ts";

/** A runner that dies between storing a checkpoint and logging it leaves an artifact that nothing can restore. */
export async function dropUnloggedCheckpoints(tx: Sql, { id }: SessionRecord): Promise<number> {
  const stored = tx.selectFrom("artifacts").select(["name", "blob"]).where("session_id", "=", id);
  const checkpoints = await stored.where("kind", "=", "checkpoint").execute();
  if (checkpoints.length === 0) return 0;

  const events = eventsOf(tx, id);
  const logged = new Set<string | undefined>();
  for (const { json } of await events.where("type", "=", "checkpoint").execute()) {
    const event: EventOf<"checkpoint"> = JSON.parse(json);
    logged.add(event.artifact?.name);
  }
  const dropped = [];
  for (const checkpoint of checkpoints.filter(({ name }) => !logged.has(name))) {
    // An event of any other type that names it keeps it too.
    if (await events.where("json", "like", `%"name":"${checkpoint.name}"%`).limit(1).executeTakeFirst()) continue;
    await tx.deleteFrom("artifacts").where("session_id", "=", id).where("name", "=", checkpoint.name).execute();
    dropped.push(checkpoint);
  }
  await noteGarbage(tx, dropped);
  return dropped.length;
}
