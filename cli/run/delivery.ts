import type { Client } from "../../protocol/client.ts";
import { messageOf } from "../../protocol/errors.ts";
import type { EventOf, StreamEvent } from "../../protocol/events.ts";
import { readLog } from "../../protocol/history.ts";
import { advanceRepair, type RepairOutcome, underWay } from "../../protocol/repair-outcome.ts";
import { download, isDamage } from "../download.ts";
import { openTreeWriter, type TreeWriter } from "../tree/apply.ts";
import type { Tree } from "../tree/locate.ts";
import { shown } from "../tree/paths.ts";
import { deliveredThrough, markDelivered } from "./delivery-cursor.ts";
import { type Delivered, Outcomes } from "./outcomes.ts";

interface DeliveryParts {
  client: Client;
  home: string;
  session: string;
  tree: Tree;
}

/** Brings a local session's changes into the user's directory, step by step, and remembers how far it has got. */
export class Delivery {
  readonly outcomes = new Outcomes();
  /** The last undo or redo that it carried out. */
  rewound: EventOf<"rewound"> | undefined;
  private readonly writer: TreeWriter;
  private branch: string | undefined;
  private repair: RepairOutcome | undefined;
  private failed = false;
  private queue: Promise<unknown> = Promise.resolve();

  constructor(private readonly parts: DeliveryParts) {
    this.writer = openTreeWriter(parts);
  }

  /** Delivers what an earlier command left undelivered, because it was killed. */
  async catchUp(through: number, { pastDamage = false } = {}): Promise<void> {
    const { client, home, session } = this.parts;
    const after = deliveredThrough(home, session);
    for await (const event of readLog(client, session, { after, through })) {
      await this.deliver(event).catch((error) => {
        if (!pastDamage || !isDamage(error)) throw error;
        this.passOver(event, error);
      });
    }
  }

  /** Later changes to its files no longer match the directory, so they are merged or set aside. */
  private passOver(event: StreamEvent, error: unknown): void {
    const { home, session } = this.parts;
    const path = event.type === "checkpoint" && event.artifact ? event.artifact.name : `event ${event.seq}`;
    const reason = `its changes cannot be read, so the session goes on from your directory without them. ${messageOf(error)}`;
    this.outcomes.note({ written: [], merged: [], conflicts: [], held: [], refused: [{ path, reason }] });
    markDelivered(home, session, event.seq ?? 0);
  }

  /** Nothing more is written after a failure, as later changes build on the ones that were missed. */
  apply(event: StreamEvent, fail: (error: unknown) => void): void {
    this.queue = this.queue
      .then(() => (this.failed ? undefined : this.deliver(event)))
      .catch((error) => {
        this.failed = true;
        fail(error);
      });
  }

  async finish(): Promise<Delivered> {
    await this.queue;
    return { ...this.outcomes.summary(), branch: this.branch };
  }

  private async deliver(event: StreamEvent): Promise<void> {
    const { client, session, home, tree } = this.parts;
    const repair = advanceRepair(this.repair, event);
    this.repair = underWay(repair);
    if (repair) {
      // Of a repair only a verified patch arrives, at the end. Until then the cursor stays before its prompt.
      if (!repair.ended) return;
      const changes = repair.verdict === "verified" && repair.chosen?.changes;
      if (changes) this.outcomes.note(await this.writer.apply(download(client, session, changes)));
    } else if (event.type === "checkpoint" && event.artifact) {
      this.outcomes.note(await this.writer.apply(download(client, session, event.artifact)));
    } else if (event.type === "rewound" && event.seq) {
      const { replayRewind } = await import("../timeline/rewind.ts");
      const lacking = await replayRewind(
        { client, session, home, treeKey: tree.source.key },
        event.seq,
        async (changeset) => this.outcomes.note(await this.writer.apply(changeset)),
      );
      const refused = lacking.map((path) => ({ path: shown(path), reason: "its earlier contents were never stored" }));
      this.outcomes.note({ written: [], merged: [], conflicts: [], held: [], refused });
      this.rewound = event;
    } else if (event.type === "run_finished") {
      const commits = event.artifacts.find(({ kind }) => kind === "commits");
      if (!commits) return;
      this.branch =
        (await this.writer.importCommits(download(client, session, commits), `agent/${session}`)) ?? undefined;
    } else return;
    markDelivered(home, session, event.seq ?? 0);
  }
}
