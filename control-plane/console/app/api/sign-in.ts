import type { z } from "zod";
import type { ConsoleAbout } from "../../../../protocol/console.ts";
import { isKind, messageOf } from "../../../../protocol/errors.ts";
import type { Identity } from "../../../../protocol/team.ts";
import { client, consoleUrl, forgetKey, hasKey, knock, readAbout } from "./server.ts";

const AWAY = "drydock-at-provider";
/** Set while the token is one that was made for this browser alone. */
const OWN_TOKEN = "drydock-own-token";

export type Me = z.infer<typeof Identity>;

interface Arrival {
  about: ConsoleAbout;
  me?: Me;
  /** Why a link or the provider did not let this browser in. */
  refusal?: string;
}

export async function signInWithToken(secret: string): Promise<void> {
  await knock("sign-in", { secret });
  localStorage.removeItem(OWN_TOKEN);
}

export async function goToProvider(): Promise<void> {
  const { url, checks } = await knock("to-provider", { redirect_uri: consoleUrl.href });
  sessionStorage.setItem(AWAY, JSON.stringify({ checks, hash: location.hash }));
  location.assign(url);
}

export const linkCode = () => /^#\/link\/(.+)/.exec(location.hash)?.[1];

/** Uses what the address brings, and takes it out of the browser's history. */
async function redeemAddress({ local }: ConsoleAbout): Promise<void> {
  const { href: url, search } = location;
  const code = linkCode();
  const away = sessionStorage.getItem(AWAY);
  if (code) {
    history.replaceState(null, "", consoleUrl);
    // On a server, a link with somebody's token in it would sign a visitor in as them.
    if (local) await signInWithToken(code);
  } else if (away && search) {
    const { checks, hash } = JSON.parse(away);
    sessionStorage.removeItem(AWAY);
    history.replaceState(null, "", consoleUrl + hash);
    await knock("from-provider", { url, checks });
    localStorage.setItem(OWN_TOKEN, "yes");
  }
}

async function whoAmI(): Promise<Me | undefined> {
  if (!hasKey()) return undefined;
  return client.call("GET /v1/whoami", {}).catch((error) => {
    if (!isKind(error, "unauthenticated")) throw error;
    return undefined;
  });
}

export async function arrive(): Promise<Arrival> {
  const about = await readAbout();
  const refusal = await redeemAddress(about).then(() => undefined, messageOf);
  return { about, refusal, me: await whoAmI() };
}

/** A token that was pasted in may be in use elsewhere, so it is only forgotten. */
export async function signOut(): Promise<void> {
  if (localStorage.getItem(OWN_TOKEN)) await client.call("POST /v1/logout", {});
  await knock("sign-out", {});
  forgetKey();
}
