import { Cron } from "croner";
import { DAY_MS } from "../../protocol/limits.ts";
import { UNITS } from "../../protocol/schedule-timing.ts";
import { scheduleLimits, type Timing } from "../../protocol/schedules.ts";
import { UsageError } from "../exit.ts";

export interface TimingOptions {
  at?: string;
  every?: string;
  cron?: string;
  zone?: string;
}

const DATE = /^(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d)(:\d\d)?(Z|[+-]\d\d:\d\d)?$/;

function secondsIn(text: string): number | undefined {
  const [, count, unit = ""] = /^(\d{1,8})([dhms])$/.exec(text) ?? [];
  const length = UNITS[unit];
  return length && Number(count) * length;
}

function instantOf(text: string, timezone: string, now: number): number {
  const wait = secondsIn(text);
  if (wait) return now + wait * 1000;
  const [, day, time, seconds = ":00", offset] = DATE.exec(text.trim()) ?? [];
  const written = `${day}T${time}${seconds}`;
  // Dates roll 30 February over to March.
  if (!new Date(`${written}Z`).toJSON()?.startsWith(written)) {
    throw new UsageError(`Cannot read the time ${JSON.stringify(text)}. Write it like "2030-01-31 09:00", or like 2h.`);
  }
  if (offset) return Date.parse(written + offset);
  // As a pattern, so that daylight saving treats it as it does one.
  const pattern = `${written.split(/\D/).slice(1).reverse().join(" ")} *`;
  const dayBefore = new Date(Date.parse(`${written}Z`) - DAY_MS);
  try {
    return new Cron(pattern, { timezone }).nextRun(dayBefore)?.getTime() ?? 0;
  } catch {
    throw new UsageError(`There is no time zone ${JSON.stringify(timezone)}. Name one like Europe/Berlin, or UTC.`);
  }
}

export function timingOf({ at, every, cron, zone }: TimingOptions, now = Date.now()): Timing {
  const timezone = zone ?? Intl.DateTimeFormat().resolvedOptions().timeZone;
  if (cron) return { kind: "cron", pattern: cron, zone: timezone };
  if (at) return { kind: "once", at: instantOf(at, timezone, now) };
  if (!every) throw new UsageError('Say when, with --at "2030-01-31 09:00", --every 6h or --cron "0 9 * * MON-FRI".');
  const seconds = secondsIn(every) ?? 0;
  if (seconds >= scheduleLimits.shortestSeconds && seconds <= scheduleLimits.longestSeconds)
    return { kind: "interval", seconds };
  throw new UsageError("Give --every an interval from 1m to 366d, like 30m, 6h or 1d.");
}
