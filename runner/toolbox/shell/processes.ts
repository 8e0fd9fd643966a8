import { readdirSync, readFileSync } from "node:fs";

/**
 * What marks the processes of one command. Each command gets a file-size limit of its own, a few blocks above the last:
 * a limit is inherited across `setsid`, `env -i` and the death of a parent, which sessions and variables are not.
 */
export interface Family {
  session: number;
  fileSizeLimit: number;
}

export interface ProcessInfo extends Family {
  pid: number;
  parent: number;
  threads: number;
}

function describe(pid: number): ProcessInfo[] {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, "latin1");
    const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
    const threads = Number(fields[17]);
    if (fields[0] === "Z" && threads === 1) return [];
    const limit = /^Max file size +\S+ +(\d+)/m.exec(readFileSync(`/proc/${pid}/limits`, "latin1"))?.[1];
    return [{ pid, parent: Number(fields[1]), session: Number(fields[3]), threads, fileSizeLimit: Number(limit) }];
  } catch {
    return []; // It has just ended.
  }
}

/** Every live process but init and the toolbox. */
export const listProcesses = (): ProcessInfo[] =>
  readdirSync("/proc")
    .map(Number)
    .filter((pid) => pid > 1 && pid !== process.pid)
    .flatMap(describe);

/** Those with the family's limit or in its session, and all their descendants. */
export function membersOf({ session, fileSizeLimit }: Family, processes = listProcesses()): ProcessInfo[] {
  const members = new Set<ProcessInfo>();
  const children = new Map<number, ProcessInfo[]>();
  for (const each of processes) {
    // A session's number can come round again, but then it belongs to a later command, with a higher limit.
    const inSession = each.session === session && !(each.fileSizeLimit > fileSizeLimit);
    if (inSession || each.fileSizeLimit === fileSizeLimit) members.add(each);
    if (!children.get(each.parent)?.push(each)) children.set(each.parent, [each]);
  }
  // A Set's loop also visits what is added during it.
  for (const member of members) for (const child of children.get(member.pid) ?? []) members.add(child);
  return [...members];
}

export function signalFamily(family: Family, signal: NodeJS.Signals): void {
  const signalled = new Set<number>();
  // Only SIGKILL goes round again, for children born meanwhile: after SIGTERM, those may be cleaning up.
  do {
    const fresh = membersOf(family).filter(({ pid }) => !signalled.has(pid));
    if (fresh.length === 0) return;
    for (const { pid } of fresh) {
      signalled.add(pid);
      try {
        process.kill(pid, signal);
      } catch {
        // It has just ended.
      }
    }
  } while (signal === "SIGKILL");
}
