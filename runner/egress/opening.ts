import { Refusal } from "./journal.ts";

/** What a client's first bytes in a tunnel are. */
export type Opening = { kind: "tls"; serverName: string | undefined } | { kind: "http" } | { kind: "other" };

const HANDSHAKE_RECORD = 22;
const CLIENT_HELLO = 1;
const SERVER_NAME = 0;

const malformed = () => new Refusal("the TLS greeting is malformed");

class Reader {
  constructor(public rest: Buffer) {}

  bytes(length: number): Buffer {
    if (length > this.rest.length) throw malformed();
    const bytes = this.rest.subarray(0, length);
    this.rest = this.rest.subarray(length);
    return bytes;
  }

  number(width: number): number {
    return this.bytes(width).readUIntBE(0, width);
  }

  /** A field that starts with its own length. */
  field(width: number): Reader {
    return new Reader(this.bytes(this.number(width)));
  }
}

/** The first handshake message, which may be spread over records, once all of it is here. */
function firstMessage(bytes: Buffer): Reader | undefined {
  const fragments: Buffer[] = [];
  for (let at = 0; bytes[at] === HANDSHAKE_RECORD && at + 5 <= bytes.length; at += 5 + bytes.readUInt16BE(at + 3)) {
    // Real clients use one or two. The bound keeps a greeting sent byte by byte cheap to read.
    if (fragments.push(bytes.subarray(at + 5, at + 5 + bytes.readUInt16BE(at + 3))) > 64) throw malformed();
  }
  const message = Buffer.concat(fragments);
  if (message.length < 4 || message.length < 4 + message.readUIntBE(1, 3)) return undefined;
  if (message[0] !== CLIENT_HELLO) throw malformed();
  return new Reader(message.subarray(1)).field(3);
}

function serverNameOf(hello: Reader): string | undefined {
  // The version and the random bytes; then the session, the cipher suites and the compression methods.
  hello.bytes(34);
  for (const width of [1, 2, 1]) hello.field(width);
  if (hello.rest.length === 0) return undefined;
  const names: string[] = [];
  for (const extensions = hello.field(2); extensions.rest.length > 0; ) {
    const type = extensions.number(2);
    const content = extensions.field(2);
    if (type !== SERVER_NAME) continue;
    for (const list = content.field(2); list.rest.length > 0; ) {
      list.number(1);
      names.push(list.field(2).rest.toString("latin1"));
    }
  }
  // With two, the server might heed the one that was not checked.
  if (names.length > 1) throw malformed();
  return names[0];
}

/** Nothing while it is too early to tell. */
export function readOpening(bytes: Buffer): Opening | undefined {
  if (bytes[0] === HANDSHAKE_RECORD) {
    const hello = firstMessage(bytes);
    return hello && { kind: "tls", serverName: serverNameOf(hello) };
  }
  const text = bytes.toString("latin1");
  if (/^[\r\n]*[A-Z-]+ +\S+ +HTTP\//.test(text)) return { kind: "http" };
  return /^[\r\n]*([A-Z-]+( +([!-~]+( +(H|HT|HTT|HTTP)?)?)?)?)?$/.test(text) ? undefined : { kind: "other" };
}
