import { messageOf } from "../../protocol/errors.ts";

/** Long enough for somebody to unlock it. */
const PATIENCE_MS = 60_000;

/** Reads `SERVICE/ACCOUNT` from the macOS Keychain, the Windows Credential Manager or Linux's Secret Service. */
export async function readKeychain(reference: string): Promise<string> {
  const { AsyncEntry } = await import("@napi-rs/keyring").catch(() => {
    throw new Error(
      "@napi-rs/keyring is not installed for this system. Install Drydock with its optional dependencies",
    );
  });
  const slash = reference.lastIndexOf("/");
  let value: string | null;
  try {
    const options = { linux: { store: "secret-service" } } as const;
    const entry = new AsyncEntry(reference.slice(0, slash), reference.slice(slash + 1), options);
    value = await entry.getPassword(AbortSignal.timeout(PATIENCE_MS));
  } catch (error) {
    throw new Error(`the keychain cannot be opened (${messageOf(error)}). Start or unlock it`);
  }
  if (typeof value !== "string") throw new Error("the keychain has no such entry. Add it there first");
  return value;
}
