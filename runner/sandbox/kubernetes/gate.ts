import { sandboxPaths } from "../../toolbox/operation.ts";

export const LAUNCH = `${sandboxPaths.toolbox}/launch`;

/** Where the gate sees the pod's volumes. */
export const gatePaths = { toolbox: "/copy", scratch: "/scratch" };

/** The gate's exit code when dialling the canary did not end as it should have. */
export const WRONG_ANSWER = 3;
/** When the canary was out of reach, but the pod's own node was not. */
export const NODE_ANSWERED = 4;

const KUBELET_PORT = 10_250;

/** One lost packet is not a closed network. */
const FAILURES_IN_A_ROW = 3;
const DIAL_MS = 400;

export interface GateOrders {
  canary: { host: string; port: number };
  /** Whether the canary must answer. */
  open: boolean;
  /** Whether the kubelet at the address in the script's argument must not. */
  node: boolean;
  seconds: number;
  /** To copy the toolbox, add these files to it, and make this many folders that the pod's user owns. */
  furnish?: { folders: number; files: Record<string, string> };
}

/**
 * The script of a pod's init container, which runs in the toolbox's image. A pod has one network, so until this has
 * ended well, nothing of the session's image is started. The launcher's copy is unreadable, which makes the kernel
 * refuse to trace it from its first instruction on.
 */
export const gateScript = (orders: GateOrders) => `
  const { canary, open, node, seconds, furnish } = ${JSON.stringify(orders)};
  const answers = (place) => new Promise((resolve) => {
    const socket = net.connect({ ...place, timeout: ${DIAL_MS} });
    const end = (answered) => () => { socket.destroy(); resolve(answered); };
    socket.on("connect", end(true)).on("timeout", end(false)).on("error", end(false));
  });
  async function dial() {
    for (let failures = 0; ; await timers.promises.setTimeout(50)) {
      const kubelet = node && answers({ host: process.argv[1], port: ${KUBELET_PORT} });
      const [byCanary, byNode] = await Promise.all([answers(canary), kubelet]);
      const answered = byCanary || byNode;
      failures = answered ? 0 : failures + 1;
      if (open ? answered : failures === ${FAILURES_IN_A_ROW}) return;
      if (answered !== open && process.uptime() > seconds) process.exit(byNode && !byCanary ? ${NODE_ANSWERED} : ${WRONG_ANSWER});
    }
  }
  async function copy() {
    await fs.promises.cp("${sandboxPaths.toolbox}", "${gatePaths.toolbox}", { recursive: true, verbatimSymlinks: true });
    fs.chmodSync("${gatePaths.toolbox}/launch", 0o111);
    for (const name in furnish.files) fs.writeFileSync("${gatePaths.toolbox}/" + name, furnish.files[name]);
    for (let index = 0; index < furnish.folders; index++) fs.mkdirSync("${gatePaths.scratch}/" + index, { recursive: true });
  }
  Promise.all([dial(), furnish && copy()]);`;
