import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, onTestFinished } from "vitest";
import type { ControlPlaneOptions } from "../../control-plane/server.ts";
import { startTestPlane, type TestPlane } from "../support/control-plane.ts";
import { hasPostgres, type Postgres, startPostgres } from "../support/postgres.ts";

export type Start = (options?: Partial<ControlPlaneOptions>) => Promise<TestPlane>;

/** A control plane that stops with the current test. */
export const startPlane: Start = async (options) => {
  const plane = await startTestPlane(options);
  onTestFinished(plane.stop);
  return plane;
};

export function temporaryHome(): string {
  const home = mkdtempSync(join(tmpdir(), "drydock-home-"));
  onTestFinished(() => rmSync(home, { recursive: true, force: true }));
  return home;
}

/** Runs a suite on each database. Within one test, every control plane that `start` makes has the same data. */
export function onEachDatabase(suite: (start: Start) => void): void {
  const sharing = (create: () => Promise<Partial<ControlPlaneOptions>>): Start => {
    let shared: Partial<ControlPlaneOptions> | undefined;
    return async (options) => {
      shared ??= { home: temporaryHome(), ...(await create()) };
      onTestFinished(() => {
        shared = undefined;
      });
      return startPlane({ ...shared, ...options });
    };
  };
  describe("on SQLite", () => suite(sharing(async () => ({}))));
  describe.skipIf(!hasPostgres)("on PostgreSQL", () => {
    let postgres: Postgres;
    beforeAll(async () => {
      postgres = await startPostgres(["fsync=off"]);
    });
    afterAll(() => postgres.stop());
    suite(sharing(async () => ({ databaseUrl: await postgres.createDatabase() })));
  });
}
