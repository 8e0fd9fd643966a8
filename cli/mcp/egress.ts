import { isDeepStrictEqual } from "node:util";
import { isSeq, parseDocument } from "yaml";
import { hostOf } from "../../protocol/url-host.ts";
import { readConfig, userConfigPath } from "../config/load.ts";
import { lineEndOf, saveSettings, saveText, textAt } from "../config/save.ts";
import { agentHome } from "../home.ts";
import { say } from "../output/print.ts";

export const ruleFor = (url: URL) => ({ host: hostOf(url), ...(url.port && { ports: [Number(url.port)] }) });

/** Adds to a list of the user's own egress policy, and says so. */
export async function addToEgress(list: "allow" | "credentials", item: { host: string }): Promise<void> {
  const path = userConfigPath(agentHome());
  const present: object[] = (await readConfig(path)).policy?.egress?.[list] ?? [];
  if (present.some((each) => isDeepStrictEqual(each, item))) return;
  const key = ["policy", "egress", list];
  const text = textAt(path);
  const document = parseDocument(text);
  const items = document.getIn(key, true);
  if (isSeq(items)) {
    items.add(document.createNode(item));
    saveText(path, document.toString({ lineWidth: 0 }).replace(/\r?\n/g, lineEndOf(text)));
  } else saveSettings(path, [[key, [item]]]);
  say(`Added ${item.host} to ${key.join(".")} in ${path}.`);
}
