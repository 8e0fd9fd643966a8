import { z } from "zod";
import { OperatorSettings } from "../operator.ts";
import { Submitted } from "../sessions.ts";
import { Packet, TunnelTarget } from "../tunnels.ts";
import { Done, type RouteSpec } from "./spec.ts";

export const tunnelRoutes = {
  "PUT /v1/sessions/{session}/tunnels/{tunnel}": {
    summary:
      "Open a shell or a port of the sandbox, waking one if need be. The caller picks the id, for this token alone",
    access: ["writer"],
    body: z.strictObject({ target: TunnelTarget, operator: OperatorSettings.optional() }),
    reply: Submitted,
  },
  "POST /v1/sessions/{session}/tunnels/{tunnel}/packets": {
    summary: "Send a packet to the runner",
    access: ["writer"],
    body: Packet,
    reply: Done,
  },
  "GET /v1/sessions/{session}/tunnels/{tunnel}/stream": {
    summary: "Receive the runner's packets",
    access: ["writer"],
    reply: "events",
  },
  "POST /v1/jobs/{session}/tunnels/{tunnel}/packets": {
    summary: "Send a packet to the client of the tunnel that `tunnel_opened` named",
    access: ["job"],
    body: Packet,
    reply: Done,
  },
  "GET /v1/jobs/{session}/tunnels/{tunnel}/stream": {
    summary: "Receive that client's packets",
    access: ["job"],
    reply: "events",
  },
} as const satisfies Record<string, RouteSpec>;
