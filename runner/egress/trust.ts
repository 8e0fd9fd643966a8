import { createHash } from "node:crypto";
import { createSecureContext, rootCertificates, type SecureContext } from "node:tls";

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const shortText = (text: string) => Buffer.concat([Buffer.of(0, text.length), Buffer.from(text)]);

/** One JKS entry for each certificate in these PEM texts. */
function javaEntries(pems: readonly string[], prefix: string): Buffer[] {
  const blocks = [...pems.join("\n").matchAll(/-----BEGIN CERTIFICATE-----([^-]+)-----END/g)];
  return blocks.map(([, base64 = ""], index) => {
    const certificate = Buffer.from(base64, "base64");
    const [trustedCertificate, date] = [uint32(2), Buffer.alloc(8)];
    const alias = shortText(`${prefix}${index}`);
    return Buffer.concat([
      trustedCertificate,
      alias,
      date,
      shortText("X.509"),
      uint32(certificate.length),
      certificate,
    ]);
  });
}

let roots: { pem: string; java: Buffer[] } | undefined;

/** The public roots and `extra`, as a PEM bundle and as a JKS file, which every Java version reads. */
export function trustStores(extra: string[]): { pem: string; java: Buffer } {
  roots ??= { pem: rootCertificates.join("\n"), java: javaEntries(rootCertificates, "root") };
  const entries = [...javaEntries(extra, "drydock"), ...roots.java];
  const [magic, version] = [uint32(0xfeedfeed), uint32(2)];
  const body = Buffer.concat([magic, version, uint32(entries.length), ...entries]);
  // The format ends in a hash of its password (Java's usual one, as UTF-16), a fixed phrase and the content.
  const password = Buffer.from("changeit", "utf16le").swap16();
  const digest = createHash("sha1").update(password).update("Mighty Aphrodite").update(body).digest();
  return { pem: `${[...extra, roots.pem].join("\n")}\n`, java: Buffer.concat([body, digest]) };
}

let verifier: { key: string; context: SecureContext } | undefined;

/** What real servers are verified against. Parsing the roots is slow, so sessions share the result. */
export function verifyingContext(extraCa: string[]): SecureContext {
  const key = extraCa.join();
  if (verifier?.key !== key) {
    verifier = { key, context: createSecureContext(key ? { ca: [...rootCertificates, ...extraCa] } : {}) };
  }
  return verifier.context;
}
