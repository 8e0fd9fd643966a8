import { DrydockError } from "../../protocol/errors.ts";
import type { OperatorSettings } from "../../protocol/operator.ts";
import type { Keyring } from "../secrets/keyring.ts";

/** Whose settings a job runs under: the server's, or those a local prompt brought, which hold model keys. */
export class Operators {
  constructor(
    readonly server: OperatorSettings,
    readonly local: boolean,
    private readonly keyring: Keyring,
  ) {}

  seal(session: string, operator: OperatorSettings): string {
    if (!this.local) {
      throw new DrydockError("forbidden", "This server runs jobs under its own settings. Leave `operator` out.");
    }
    return this.keyring.seal(JSON.stringify(operator), ["settings", session]);
  }

  /** Undefined if the key that sealed them is gone. */
  settingsOf(session: string, sealed: string | null): OperatorSettings | undefined {
    if (sealed === null) return this.server;
    try {
      return JSON.parse(this.keyring.open(sealed, ["settings", session]));
    } catch {
      return undefined;
    }
  }
}
