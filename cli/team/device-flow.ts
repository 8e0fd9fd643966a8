import { initiateDeviceAuthorization, pollDeviceAuthorizationGrant, ResponseBodyError } from "openid-client";
import { codeOf, messageOf } from "../../protocol/errors.ts";
import { discoverProvider } from "../../protocol/oidc-discovery.ts";
import type { OidcClient } from "../../protocol/sign-in.ts";
import { say } from "../output/print.ts";

const ENDINGS: Record<string, string> = {
  access_denied: "The sign-in was refused at the provider. Run `agent login` again to retry.",
  expired_token: "The code expired before it was confirmed. Run `agent login` again.",
};

function explain(error: unknown): Error {
  const reply = error instanceof ResponseBodyError ? error : undefined;
  const timedOut = codeOf(error) === "OAUTH_TIMEOUT";
  const cause = reply ? (reply.error_description ?? reply.error) : messageOf(error);
  return new Error(
    (timedOut ? "The sign-in timed out. Run `agent login` again." : ENDINGS[reply?.error ?? ""]) ??
      `The provider did not sign you in (${cause}). Its client must be allowed the device flow: ask the server's operator.`,
  );
}

/** Has the user confirm a code in a browser, on any machine, and returns the provider's tokens. */
export async function confirmInBrowser(client: OidcClient): Promise<{ id_token: string; access_token: string }> {
  const provider = await discoverProvider(client);
  try {
    const scope = [...new Set(["openid", ...client.scopes])].join(" ");
    const device = await initiateDeviceAuthorization(provider, { scope });
    say(`Open ${device.verification_uri_complete ?? device.verification_uri} and confirm the code ${device.user_code}`);
    const { id_token, access_token } = await pollDeviceAuthorizationGrant(provider, device);
    if (id_token) return { id_token, access_token };
    throw new Error("it sent no ID token");
  } catch (error) {
    throw explain(error);
  }
}
