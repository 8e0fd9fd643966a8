// The few ASN.1 shapes a certificate needs. An X.509 library takes longer to load than a session takes to start.

export function tagged(tag: number, ...parts: Uint8Array[]): Buffer {
  const body = Buffer.concat(parts);
  const { length } = body;
  const size = length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length & 255];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

export const sequence = (...parts: Uint8Array[]) => tagged(0x30, ...parts);
export const set = (...parts: Uint8Array[]) => tagged(0x31, ...parts);
export const integer = (bytes: Uint8Array) => tagged(0x02, bytes);
export const bits = (bytes: Uint8Array, unused = 0) => tagged(0x03, Buffer.of(unused), bytes);
export const octets = (bytes: Uint8Array) => tagged(0x04, bytes);
export const oid = (encoded: string) => tagged(0x06, Buffer.from(encoded, "hex"));
export const text = (value: string) => tagged(0x0c, Buffer.from(value));
export const TRUE = tagged(0x01, Buffer.of(255));

export function time(date: Date): Buffer {
  const digits = date.toISOString().replace(/[-:T]|\.\d+/g, "");
  return date.getUTCFullYear() < 2050 ? tagged(0x17, Buffer.from(digits.slice(2))) : tagged(0x18, Buffer.from(digits));
}
