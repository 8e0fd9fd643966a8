import { harmlessPart, settingsBeyond } from "../config/layers.ts";
import { projectConfigPath, readConfig } from "../config/load.ts";
import { grantTrust, revokeTrust, trustOf } from "../config/trust.ts";
import { agentHome } from "../home.ts";
import { print } from "../output/print.ts";
import { locateTree } from "../tree/locate.ts";

const STANDING = {
  trusted: "is trusted",
  changed: "has changed since you trusted it",
  untrusted: "is not trusted",
};

export default async function trust(action: "grant" | "status" | "revoke", { cwd }: { cwd: string }): Promise<void> {
  const home = agentHome();
  const { root } = await locateTree(cwd);
  const path = projectConfigPath(root);
  if (action === "revoke") revokeTrust(home, root);
  const config = await readConfig(path);
  if (action === "grant") grantTrust(home, root, config);

  const beyond = settingsBeyond(config, harmlessPart(config));
  print(`${path} ${STANDING[trustOf(home, root, config)]}.`);
  print(beyond.length ? `These settings need trust: ${beyond.join(", ")}` : "It has no setting that needs trust.");
}
