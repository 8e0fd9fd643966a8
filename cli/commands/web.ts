import type { IncomingMessage, ServerResponse } from "node:http";
import { createInterface } from "node:readline";
import { listen } from "../../control-plane/api/listen.ts";
import { sendError } from "../../control-plane/api/replies.ts";
import { withConsole } from "../../control-plane/console/front.ts";
import { DrydockError } from "../../protocol/errors.ts";
import { describeAddress } from "../../protocol/transport.ts";
import { PROTOCOL_HEADER, PROTOCOL_VERSION } from "../../protocol/version.ts";
import { runService } from "../daemons/lifetime.ts";
import { agentHome } from "../home.ts";
import { connectLocal } from "../local/connect.ts";
import { print, say } from "../output/print.ts";
import { LINK_MINUTES, OneTimeLinks } from "../web/links.ts";
import { consoleParts } from "../web/parts.ts";
import { relayTo } from "../web/relay.ts";

/** A site whose name is made to resolve to loopback still sends that name. Any port will do, for `ssh -L`. */
const OWN_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/;

export default async function web({ port }: { port: number }): Promise<void> {
  const home = agentHome();
  const client = await connectLocal(home);
  const relay = relayTo(client, home);
  const links = new OneTimeLinks();

  await runService("web", async ({ log, signalled }) => {
    const api = async (request: IncomingMessage, response: ServerResponse) => {
      try {
        links.require(request.headers.authorization);
        await relay(request, response);
      } catch (error) {
        sendError(response, error, log);
      }
    };
    const parts = consoleParts((token) => {
      links.require(`Bearer ${token}`);
      return client;
    });
    const front = withConsole(api, { ...parts, entrance: links, log });
    const server = await listen({ port, host: "127.0.0.1" }, (request, response) => {
      response.setHeader(PROTOCOL_HEADER, PROTOCOL_VERSION);
      if (OWN_HOST.test(request.headers.host ?? "")) front(request, response);
      else
        sendError(
          response,
          new DrydockError("forbidden", "This console answers only to 127.0.0.1. Use its link."),
          log,
        );
    });

    // It is printed and not opened, since every user of a machine can read a browser's arguments.
    const printLink = () => print(`${describeAddress(server.address)}/console/#/link/${links.newCode()}`);
    say(`Open this link within ${LINK_MINUTES} minutes. It works once: press Enter for another, or Ctrl-C to stop.`);
    printLink();
    const keys = createInterface({ input: process.stdin, terminal: false }).on("line", printLink);
    await signalled;
    keys.close();
    await server.close();
  });
}
