import ipaddr from "ipaddr.js";
import type { Client } from "./client.ts";
import { parseHost, type Target } from "./hosts.ts";
import { Refusal } from "./journal.ts";

export const SOCKS_VERSION = 5;
const NO_AUTHENTICATION = 0;
const CONNECT = 1;
const addressTypes = { ipv4: 1, name: 3, ipv6: 4 };
const replyCodes: Record<number, number> = { 200: 0, 403: 2, 502: 4, 501: 7 };

/** The reply that means what this HTTP status does. */
export const socksReply = (status: number) =>
  Buffer.of(SOCKS_VERSION, replyCodes[status] ?? 1, 0, addressTypes.ipv4, 0, 0, 0, 0, 0, 0);

function parseGreeting(bytes: Buffer) {
  const used = 2 + (bytes[1] ?? 0);
  return bytes.length < used ? undefined : { value: undefined, used };
}

function parseRequest(bytes: Buffer) {
  const [, command, , type, nameLength] = bytes;
  if (nameLength === undefined) return undefined;
  if (command !== CONNECT) throw new Refusal("of SOCKS5's commands only CONNECT is served", 501);
  if (!Object.values(addressTypes).some((known) => known === type)) throw new Refusal("unknown address type", 400);
  const named = type === addressTypes.name;
  const end = named ? 5 + nameLength : type === addressTypes.ipv4 ? 8 : 20;
  if (bytes.length < end + 2) return undefined;
  const text = named ? bytes.toString("utf8", 5, end) : ipaddr.fromByteArray([...bytes.subarray(4, end)]).toString();
  const host = parseHost(text);
  const port = bytes.readUInt16BE(end);
  if (!host || !port) throw new Refusal("the host or port is malformed", 400);
  return { value: { host, port }, used: end + 2 };
}

/** No password is asked for: the pipe that a connection came over says whose it is. */
export async function readSocksTarget(client: Client): Promise<Target> {
  await client.readUntil(parseGreeting);
  client.write(Buffer.of(SOCKS_VERSION, NO_AUTHENTICATION));
  return client.readUntil(parseRequest);
}
