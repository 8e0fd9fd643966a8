import { Pipe } from "../pipe/pipe.ts";
import { join, portOf } from "../pipe/ports.ts";
import { serveCalls } from "../pipe/serve.ts";
import { PROXY_PORT } from "../sandbox/sandbox.ts";
import { keepHeapSmall } from "../small-heap.ts";
import { sandboxPaths } from "./operation.ts";
import { type Operations, operations } from "./operations.ts";
import { dial, listen } from "./ports.ts";
import { onPulse } from "./pulse.ts";

// A command's `pkill node` is meant for its own processes.
process.title = "drydock-toolbox";
keepHeapSmall();

const { toolbox, workspace, home, state } = sandboxPaths;
const places = { workspace, home, state, programs: { git: `${toolbox}/bin/git`, rg: `${toolbox}/bin/rg` } };

const serveCall = serveCalls(({ name, input }, streams) =>
  operations[name as keyof Operations](input as never, { ...places, ...streams, pipe }),
);

const pipe: Pipe = new Pipe({
  input: process.stdin,
  output: process.stdout,
  side: "toolbox",
  onChannel(channel, label) {
    const port = portOf(label);
    if (port === undefined) serveCall(channel, label);
    else join(channel, dial(port));
  },
  onClose: () => process.exit(),
});

onPulse(() => pipe.pulse());

void listen(pipe, PROXY_PORT);
