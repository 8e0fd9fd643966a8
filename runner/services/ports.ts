import { DrydockError } from "../../protocol/errors.ts";
import type { Forward } from "../../protocol/policy.ts";
import type { Services } from "../../protocol/services.ts";
import { PROXY_PORT } from "../sandbox/sandbox.ts";

const claimsOf = (services: Services, forwards: Forward[]) => [
  ...Object.entries(services).map(([name, { image, ports }]) => ({
    owner: `the service ${name}`,
    detail: image,
    ports,
  })),
  ...forwards.map(({ name, listen }) => ({
    owner: `the forward ${name}`,
    detail: "a real server outside the sandbox, whose data lasts",
    ports: [listen],
  })),
];

export function checkPorts(services: Services, forwards: Forward[]): void {
  const owners = new Map([[PROXY_PORT, "Drydock's proxy"]]);
  for (const { owner, ports } of claimsOf(services, forwards)) {
    for (const port of ports) {
      const other = owners.get(port);
      if (other) {
        throw new DrydockError("invalid", `Port ${port} is claimed by ${other} and by ${owner}. Give it only one use.`);
      }
      owners.set(port, owner);
    }
  }
}

/** For the system prompt. Empty when there is nothing to say. */
export function describePorts(services: Services, forwards: Forward[]): string {
  const lines = claimsOf(services, forwards).map(
    ({ owner, detail, ports }) => `- ${ports.map((port) => `127.0.0.1:${port}`).join(", ")}: ${owner} (${detail})`,
  );
  if (lines.length === 0) return "";
  const advice =
    "The services are already running, for you alone, with the settings under `services` in .agent/config.yaml. They start empty at each prompt from the user. There is no Docker.";
  return ["# On the sandbox's loopback", ...lines, ...(Object.keys(services).length ? [advice] : [])].join("\n");
}
