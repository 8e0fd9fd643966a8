import assert from "node:assert/strict";
import { randomBytes } from "node:crypto";
import { Readable } from "node:stream";
import { Client } from "../../protocol/client.ts";
import { MiB } from "../../protocol/limits.ts";
import { nodeTransport } from "../../protocol/transport.ts";
import { Cluster, TOKENS } from "../support/cluster.ts";
import { startMinio } from "../support/minio.ts";
import type { Report } from "./report.ts";
import { longLog, manySessions } from "./wide-log.ts";
import { Meter, sized } from "./wide-meter.ts";
import { largeToolCalls } from "./wide-tools.ts";

async function artifact(meter: Meter, store: string, env = {}) {
  const cluster = new Cluster(env);
  try {
    const pids = [(await cluster.serve()).child.pid!];
    const client = new Client({ transport: nodeTransport(cluster), token: () => TOKENS.AGENT_ADMIN_TOKEN });
    const asked = { workspace: { kind: "empty" }, title: "Large", images: [], mode: "auto" } as const;
    const { session_id: session } = await client.call("POST /v1/imports", { body: asked });
    const chunks = Array(Math.round(sized(meter.size, 1024))).fill(randomBytes(MiB));
    const upload = {
      session,
      name: "large.log",
      query: { kind: "output" },
      body: () => Readable.from(chunks),
    } as const;

    const end = meter.begin(`A 1 GiB artifact, ${store}: up`, pids);
    const { size } = await client.call("PUT /v1/imports/{session}/artifacts/{name}", upload);
    end();
    assert.equal(size, chunks.length * MiB);
    const download = ["artifacts", "--remote", cluster.url, session, upload.name];
    await meter.command(`A 1 GiB artifact, ${store}: down`, cluster.user, download, { pids });
  } finally {
    await cluster.close();
  }
}

async function artifacts(meter: Meter) {
  await artifact(meter, "in a folder");
  const minio = await startMinio();
  await artifact(meter, "in S3", { ...minio.env, AGENT_S3_BUCKET: minio.bucket }).finally(minio.stop);
}

const parts = { artifacts, tools: largeToolCalls, log: longLog, sessions: manySessions };

/** Each row names its large input. The small one is a tenth of that. */
export async function wide(report: Report) {
  for (const name of process.env.PARTS?.split(",") ?? Object.keys(parts)) {
    for (const size of ["Small", "Large"] as const) await parts[name](new Meter(report, size));
  }
}
