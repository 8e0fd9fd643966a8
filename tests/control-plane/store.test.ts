import { describe } from "vitest";
import { leaseContract } from "./contract/leases.ts";
import { logContract } from "./contract/log.ts";
import { runContract } from "./contract/runs.ts";
import { snapshotContract } from "./contract/snapshots.ts";
import { streamContract } from "./contract/streams.ts";
import { onEachDatabase } from "./databases.ts";

onEachDatabase((start) => {
  describe("the log", () => logContract(start));
  describe("runs", () => runContract(start));
  describe("leases", () => leaseContract(start));
  describe("snapshots", () => snapshotContract(start));
  describe("streams", () => streamContract(start));
});
