const EVERY_MS = 1000;

let last = 0;
let send = () => {};

export function onPulse(listener: () => void) {
  send = listener;
}

/** Work that blocks the toolbox calls this as it goes. It cannot answer a ping meanwhile, and would be taken for frozen. */
export function pulse() {
  const now = performance.now();
  if (now - last < EVERY_MS) return;
  last = now;
  send();
}
