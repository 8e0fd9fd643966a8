import { randomInt } from "node:crypto";
import type { z } from "zod";
import type { NewSession } from "../../protocol/sessions.ts";
import { digestOf } from "../../protocol/sha256.ts";
import { serialize, storableText } from "../../protocol/storage.ts";
import { emptySummary } from "../../protocol/summary.ts";
import type { WorkspaceSource } from "../../protocol/workspace.ts";
import { emptyTab } from "../budgets/tab.ts";
import { packLabels } from "../jobs/placement.ts";
import type { SessionRecord } from "./record.ts";
import { titleOf } from "./title.ts";

const ID_LETTERS = "abcdefghjkmnpqrstvwxyz0123456789";

type Opening = Omit<z.output<typeof NewSession>, "prompt"> & { prompt: { text: string } };

export function newRecord(
  owner: string,
  project: string,
  { workspace, image, prompt, shared, repository_config, runs_on }: Opening,
): SessionRecord {
  const id = Array.from({ length: 20 }, () => ID_LETTERS[randomInt(ID_LETTERS.length)]).join("");
  const now = Date.now();
  return {
    id,
    owner,
    project,
    shared: shared ? 1 : 0,
    title: titleOf(prompt.text),
    workspace: serialize(workspace),
    image: image ? storableText(image) : null,
    source: digestOf([project, owner, shared, workspace.kind, sourceOf(workspace) ?? id]),
    created_at: now,
    updated_at: now,
    last_seq: 0,
    job: null,
    epoch: 0,
    runner: null,
    queued_at: now,
    renewals: 0,
    unindexed_after: 0,
    runs_on: packLabels(runs_on),
    parent: null,
    root: null,
    open_children: 0,
    unrelayed_after: null,
    ...emptyTab,
    state: { summary: emptySummary, batch: 0, lost_leases: 0, awaits_snapshot: false, artifacts: 0, repository_config },
  };
}

function sourceOf(workspace: WorkspaceSource): unknown {
  if (workspace.kind === "tree") return workspace.key;
  return workspace.kind === "git"
    ? [workspace.url, workspace.ref, ...(workspace.foreign ? ["foreign"] : [])]
    : undefined;
}
