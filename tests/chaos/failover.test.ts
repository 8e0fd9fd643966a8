import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished } from "vitest";
import { type Postgres, query, startStandby } from "../support/postgres.ts";
import { hasServers } from "./fleet.ts";
import { Relay } from "./relay.ts";
import { useFleet } from "./scenes.ts";
import { Workload } from "./workload.ts";

async function configure({ url }: Postgres, setting: string) {
  await query(url, `alter system set ${setting}`);
  await query(url, "select pg_reload_conf()");
}

async function addSynchronousStandby(primary: Postgres) {
  const link = await Relay.to(primary.port);
  const standby = await startStandby(link.port);
  onTestFinished(() => standby.stop().then(() => link.close()));
  await configure(primary, "synchronous_standby_names = '*'");
  const states = () => query(primary.url, "select sync_state from pg_stat_replication");
  await expect.poll(states, { timeout: 30_000 }).toEqual([{ sync_state: "sync" }]);
  return { standby, link };
}

const promote = ({ url }: Postgres) => query(url, "select pg_promote()");

describe.skipIf(!hasServers)("PostgreSQL", () => {
  const fleet = useFleet({ runners: 2, slots: 3, leaseSeconds: 30 });

  it("fails over under load, and switches over again: no event is lost and no turn moves", {
    timeout: 300_000,
  }, async () => {
    const { postgres: first, databaseAddress: address } = fleet;
    const { standby: second, link } = await addSynchronousStandby(first);
    const workload = new Workload(fleet, 4);
    await workload.more(20, "tool_result");

    // The primary's host fails. It loses its standby first, so whatever it acknowledged alone would now be lost.
    link.targets = [];
    link.strand();
    await sleep(1000);
    address.strand();
    await first.kill();
    link.cut();
    // The address moves too early, to a server that is still a standby.
    address.targets = [second.port];
    await Promise.all(fleet.replicas.map(({ process }) => process.printed(/the server is read-only/)));
    await promote(second);
    await workload.more(20, "tool_result");

    // A planned switch: the old primary stays up, read-only, and nobody closes the connections to it.
    const { standby: third } = await addSynchronousStandby(second);
    await workload.more(10, "tool_result");
    await configure(second, "default_transaction_read_only = on");
    await promote(third);
    address.targets = [third.port];
    await workload.more(20, "tool_result");

    expect(await workload.finish()).toMatchObject({ failedCalls: 0, rolledBackCalls: 0, takeovers: 0 });
  });
});
