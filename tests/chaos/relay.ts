import { EventEmitter, once } from "node:events";
import { type AddressInfo, connect, createServer, type Socket } from "node:net";

/** One loopback address in front of others: a load balancer, a database's moving address, or a link that can be cut. */
export class Relay extends EventEmitter<{ refused: []; cut: [direction: "up" | "down"] }> {
  /** Tried in turn. With none, each connection is reset. */
  targets: number[] = [];
  port = 0;
  /** If set, every other transfer in each direction is cut once it has carried this many bytes. */
  cutAfter: number | undefined;
  private readonly links = new Set<[Socket, Socket]>();
  private readonly sockets = new Set<Socket>();
  private readonly server = createServer({ noDelay: true }, (socket) => this.link(this.keep(socket)));
  private readonly transfers = { up: 0, down: 0 };
  private turn = 0;

  static async to(...targets: number[]) {
    const relay = new Relay();
    relay.targets = targets;
    await once(relay.server.listen(0, "127.0.0.1"), "listening");
    relay.port = (relay.server.address() as AddressInfo).port;
    return relay;
  }

  get url() {
    return `http://127.0.0.1:${this.port}`;
  }

  cut() {
    for (const socket of this.sockets) socket.destroy();
  }

  /** The open connections go silent and never close, as when a host loses power. */
  strand() {
    for (const [near, far] of this.links) {
      near.unpipe(far).resume();
      far.unpipe(near).resume();
    }
    this.links.clear();
  }

  /** Cuts the link and refuses new connections for as long as `outage` lasts. */
  async downDuring(outage: () => Promise<unknown>) {
    const targets = this.targets.splice(0);
    this.cut();
    await outage().finally(() => this.targets.push(...targets));
  }

  async close() {
    this.cut();
    await once(this.server.close(), "close");
  }

  private keep(socket: Socket) {
    this.sockets.add(socket);
    return socket.on("error", () => {}).on("close", () => this.sockets.delete(socket));
  }

  private async link(near: Socket) {
    const first = this.turn++;
    for (const port of this.targets.map((_, index, all) => all[(first + index) % all.length])) {
      const far = this.keep(connect({ host: "127.0.0.1", port, noDelay: true }));
      if (!(await once(far, "connect").catch(() => false))) continue;
      if (near.destroyed) return void far.destroy();
      const link: [Socket, Socket] = [near, far];
      this.links.add(link);
      const carried = { up: 0, down: 0 };
      this.carry(link, near, far, "up", carried);
      this.carry(link, far, near, "down", carried);
      return;
    }
    near.destroy();
    this.emit("refused");
  }

  private carry(link: [Socket, Socket], from: Socket, to: Socket, way: "up" | "down", carried: Relay["transfers"]) {
    from.on("close", () => this.links.delete(link) && to.destroySoon());
    from.on("data", ({ length }) => {
      // A transfer lasts until the other side speaks.
      carried[way === "up" ? "down" : "up"] = 0;
      carried[way] += length;
      const limit = this.cutAfter ?? Number.POSITIVE_INFINITY;
      if (carried[way] < limit || carried[way] - length >= limit || this.transfers[way]++ % 2) return;
      for (const socket of link) socket.destroy();
      this.emit("cut", way);
    });
    from.pipe(to);
  }
}
