import { parseDocument } from "yaml";
import { UsageError } from "../exit.ts";
import { isUserOnly } from "./explain.ts";
import { parseKey } from "./keys.ts";
import { projectConfigPath, readProjectConfig, userConfigPath } from "./load.ts";
import { parseConfig } from "./parse.ts";
import { saveText, textAt, withChanges } from "./save.ts";
import { grantTrust, trustOf } from "./trust.ts";

/** Text wherever the setting takes text, so that a command needs no second layer of quotes. Otherwise YAML. */
function withTyped(text: string, path: string, key: string[], typed: string | undefined): string {
  try {
    return withChanges(text, path, [[key, typed]]);
  } catch (error) {
    const document = parseDocument(typed ?? "");
    const value: unknown = document.errors.length > 0 ? null : document.toJS();
    if (value === null) throw error;
    return withChanges(text, path, [[key, value]]);
  }
}

/** Sets a value as the user typed it, or with none removes it, in the project's file if `root` is given. */
export async function changeSetting(home: string, root: string | undefined, name: string, typed?: string) {
  const key = parseKey(name);
  if (root && typed !== undefined && isUserOnly(name)) {
    throw new UsageError(`A project cannot set ${name}. Leave out --project.`);
  }
  const path = root ? projectConfigPath(root) : userConfigPath(home);
  const wasTrusted = root && trustOf(home, root, await readProjectConfig(root)) === "trusted";
  const text = withTyped(textAt(path), path, key, typed);
  saveText(path, text);
  // The one change is the user's own.
  if (wasTrusted) grantTrust(home, root, parseConfig(text, path));
  return path;
}
