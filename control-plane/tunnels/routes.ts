import { DrydockError } from "../../protocol/errors.ts";
import { digestOf } from "../../protocol/sha256.ts";
import type { Handlers } from "../api/handler.ts";
import { fence } from "../identity/access.ts";
import type { UserCaller } from "../identity/callers.ts";
import type { Plane } from "../plane.ts";
import { openTunnel } from "./open.ts";

type Named = { session: string; tunnel: string };

/** The id in the log follows from the caller's token, so nobody who reads it there can join the tunnel. */
const loggedFor = (caller: UserCaller, { session, tunnel }: Named): Named => ({
  session,
  tunnel: digestOf([caller.token.id, tunnel]).slice(0, 32),
});

const endOf = (side: "client" | "runner", { session, tunnel }: Named) => `${session}/${tunnel}/${side}`;

export const tunnelRoutes = (plane: Plane) =>
  ({
    "PUT /v1/sessions/{session}/tunnels/{tunnel}": ({ caller, params, body }) =>
      openTunnel(plane, caller, { ...loggedFor(caller, params), ...body }),

    async "POST /v1/sessions/{session}/tunnels/{tunnel}/packets"({ caller, params, body }) {
      await plane.relay.send(endOf("runner", loggedFor(caller, params)), body);
      return {};
    },

    "GET /v1/sessions/{session}/tunnels/{tunnel}/stream"({ caller, params }) {
      if (caller.readOnly) throw new DrydockError("forbidden", "This token is read-only. Use one that may write.");
      const logged = loggedFor(caller, params);
      return plane.relay.stream(endOf("client", logged), endOf("runner", logged));
    },

    async "POST /v1/jobs/{session}/tunnels/{tunnel}/packets"({ caller, session, params, body }) {
      fence(caller, await session());
      await plane.relay.send(endOf("client", params), body);
      return {};
    },

    "GET /v1/jobs/{session}/tunnels/{tunnel}/stream": ({ params }) => plane.relay.stream(endOf("runner", params)),
  }) satisfies Partial<Handlers>;
