import { createServer } from "node:net";
import { pipeline } from "node:stream";
import { labels } from "../pipe/messages.ts";
import { Pipe } from "../pipe/pipe.ts";
import { serveCalls } from "../pipe/serve.ts";
import { PROXY_PORT } from "../sandbox/sandbox.ts";
import { sandboxPaths } from "./operation.ts";
import { type Operations, operations } from "./operations.ts";

// A command's `pkill node` is meant for its own processes.
process.title = "drydock-toolbox";

const { toolbox, workspace, home, state } = sandboxPaths;
const places = { workspace, home, state, programs: { git: `${toolbox}/bin/git`, rg: `${toolbox}/bin/rg` } };

const pipe = new Pipe({
  input: process.stdin,
  output: process.stdout,
  side: "toolbox",
  onChannel: serveCalls(({ name, input }, streams) =>
    operations[name as keyof Operations](input as never, { ...places, ...streams }),
  ),
  onClose: () => process.exit(),
});

createServer({ allowHalfOpen: true, noDelay: true }, (socket) => {
  if (pipe.room === 0) socket.destroy();
  else pipeline(socket, pipe.open(labels.proxy), socket, () => {});
}).listen(PROXY_PORT, "127.0.0.1");
