import type { Client } from "../../../protocol/client.ts";
import { cutAfter } from "../../../protocol/shorten.ts";
import type { AuditEntry } from "../../../protocol/team.ts";
import { connect } from "../../connect.ts";
import type { ProjectOption } from "../../find-project.ts";
import { printList } from "../../output/list.ts";
import { drained, print, printJson, say } from "../../output/print.ts";
import { localTime } from "../../output/units.ts";
import { csvRow } from "../../team/csv.ts";

interface Options extends ProjectOption {
  actor?: string;
  action?: string;
  target?: string;
  since?: number;
  until?: number;
  before?: string;
  limit?: number;
  json?: boolean;
  csv?: boolean;
}

const PAGE = 1000;
const TABLE_ROWS = 50;
const DETAILS_SHOWN = 100;

const csvColumns: Record<string, (entry: AuditEntry) => string> = {
  id: (entry) => entry.id,
  at: (entry) => new Date(entry.at).toISOString(),
  actor: (entry) => entry.actor,
  token: (entry) => entry.token ?? "",
  action: (entry) => entry.action,
  target: (entry) => entry.target,
  project: (entry) => entry.project ?? "",
  details: (entry) => JSON.stringify(entry.details),
};

async function* pagesOf(client: Client, options: Options, most: number): AsyncGenerator<AuditEntry[]> {
  const { project, actor, action, target, since, until } = options;
  let { before } = options;
  for (let left = most; left > 0; left -= PAGE) {
    const query = { project, actor, action, target, since, until, before, limit: Math.min(left, PAGE) };
    const { entries } = await client.call("GET /v1/audit", { query });
    yield entries;
    if (entries.length < PAGE) return;
    before = entries.at(-1)?.id;
  }
}

function briefly({ details }: AuditEntry): string {
  const text = Object.entries(details)
    .map(([name, value]) => `${name}=${JSON.stringify(value)}`)
    .join(" ");
  return cutAfter(text, DETAILS_SHOWN);
}

async function showTable(client: Client, options: Options): Promise<void> {
  const { limit = TABLE_ROWS } = options;
  const entries: AuditEntry[] = [];
  for await (const page of pagesOf(client, options, limit + 1)) entries.push(...page);
  const more = entries.splice(limit).length > 0;
  printList(entries, options, {
    WHEN: (entry) => localTime(entry.at),
    WHO: (entry) => entry.actor,
    DID: (entry) => entry.action,
    TO: (entry) => entry.target,
    PROJECT: (entry) => entry.project ?? "-",
    DETAILS: briefly,
  });
  if (more) say(`For older entries, add: --before ${entries.at(-1)?.id}`);
}

export default async function audit(options: Options): Promise<void> {
  const client = await connect(options);
  if (!options.json && !options.csv) return showTable(client, options);
  let needsHeading = options.csv;
  for await (const page of pagesOf(client, options, options.limit ?? Number.POSITIVE_INFINITY)) {
    if (needsHeading) print(csvRow(Object.keys(csvColumns)));
    needsHeading = false;
    for (const entry of page) {
      if (options.csv) print(csvRow(Object.values(csvColumns).map((cell) => cell(entry))));
      else printJson(entry);
    }
    if (!(await drained())) return;
  }
}
