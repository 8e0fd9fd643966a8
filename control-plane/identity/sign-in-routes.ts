import { DrydockError } from "../../protocol/errors.ts";
import type { Handlers } from "../api/handler.ts";
import type { Plane } from "../plane.ts";
import type { signInWith } from "./sign-in.ts";

export function signInRoutes({ database, oidc, throttle }: Plane) {
  const settings = () => {
    if (oidc) return oidc;
    const message = "This server has no OIDC provider. Get a token from its admin, and use `agent login URL --token`.";
    throw new DrydockError("not_found", message);
  };
  let signIn: ReturnType<typeof signInWith> | undefined;
  return {
    "GET /auth/oidc"() {
      const { issuer, client_id, client_secret, scopes } = settings();
      return { issuer, client_id, client_secret, scopes };
    },

    "POST /auth/oidc"({ body, address }) {
      const attempt = async () => {
        signIn ??= (await import("./sign-in.ts")).signInWith(database, settings());
        return signIn(body, address);
      };
      return throttle ? throttle.signIn(address, attempt) : attempt();
    },
  } satisfies Partial<Handlers>;
}
