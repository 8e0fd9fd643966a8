import { createHash, generateKeyPairSync, type KeyObject, randomBytes, sign } from "node:crypto";
import { createSecureContext, type SecureContext } from "node:tls";
import { DAY_MS } from "../../protocol/limits.ts";
import * as der from "./der.ts";
import { addressOf } from "./host-patterns.ts";
import { egressLimits } from "./limits.ts";

const oids = {
  ecdsaWithSha256: der.oid("2a8648ce3d040302"),
  commonName: der.oid("550403"),
  subjectKeyId: der.oid("551d0e"),
  keyUsage: der.oid("551d0f"),
  subjectAltName: der.oid("551d11"),
  basicConstraints: der.oid("551d13"),
  authorityKeyId: der.oid("551d23"),
  extendedKeyUsage: der.oid("551d25"),
  serverAuth: der.oid("2b06010505070301"),
};
const keyUsages = { signature: der.bits(Buffer.of(0x80), 7), certificatesAndLists: der.bits(Buffer.of(0x06), 1) };

const extension = (id: Buffer, value: Buffer) => der.sequence(id, der.octets(value));
const critical = (id: Buffer, value: Buffer) => der.sequence(id, der.TRUE, der.octets(value));

interface Subject {
  name: Buffer;
  publicKey: Buffer;
  keyId: Buffer;
  privateKey: KeyObject;
}

function newSubject(title: string): Subject {
  const pair = generateKeyPairSync("ec", { namedCurve: "P-256" });
  const publicKey = pair.publicKey.export({ type: "spki", format: "der" });
  const keyId = createHash("sha256").update(publicKey).digest().subarray(0, 20);
  const commonName = der.text(`${title} ${keyId.toString("hex", 0, 6)}`);
  const name = der.sequence(der.set(der.sequence(oids.commonName, commonName)));
  return { name, publicKey, keyId, privateKey: pair.privateKey };
}

function certify(subject: Subject, issuer: Subject, extensions: Buffer[]): string {
  const algorithm = der.sequence(oids.ecdsaWithSha256);
  const version3 = der.tagged(0xa0, der.integer(Buffer.of(2)));
  const body = der.sequence(
    version3,
    der.integer(Buffer.concat([Buffer.of(1), randomBytes(15)])),
    algorithm,
    issuer.name,
    // A sandbox on another machine, or in a virtual one that slept, can have a clock that is behind.
    der.sequence(der.time(new Date(Date.now() - 7 * DAY_MS)), der.time(new Date(Date.now() + 90 * DAY_MS))),
    subject.name,
    subject.publicKey,
    der.tagged(
      0xa3,
      der.sequence(
        extension(oids.subjectKeyId, der.octets(subject.keyId)),
        extension(oids.authorityKeyId, der.sequence(der.tagged(0x80, issuer.keyId))),
        ...extensions,
      ),
    ),
  );
  const signed = der.sequence(body, algorithm, der.bits(sign("sha256", body, issuer.privateKey)));
  const lines = signed.toString("base64").replace(/.{1,64}/g, "$&\n");
  return `-----BEGIN CERTIFICATE-----\n${lines}-----END CERTIFICATE-----\n`;
}

function alternativeName(host: string): Buffer {
  const address = addressOf(host);
  return address ? der.tagged(0x87, Buffer.from(address.toByteArray())) : der.tagged(0x82, Buffer.from(host));
}

/** A certificate authority that one sandbox trusts. Its key exists only in this process's memory. */
export class Authority {
  private readonly root = newSubject("Drydock session CA");
  private server: Subject | undefined;
  private readonly contexts = new Map<string, SecureContext>();

  readonly certificate = certify(this.root, this.root, [
    critical(oids.basicConstraints, der.sequence(der.TRUE, der.integer(Buffer.of(0)))),
    critical(oids.keyUsage, keyUsages.certificatesAndLists),
  ]);

  issue(...hosts: string[]): { key: string; cert: string } {
    this.server ??= newSubject("Drydock proxy");
    const cert = certify(this.server, this.root, [
      critical(oids.basicConstraints, der.sequence()),
      critical(oids.keyUsage, keyUsages.signature),
      extension(oids.extendedKeyUsage, der.sequence(oids.serverAuth)),
      extension(oids.subjectAltName, der.sequence(...hosts.map(alternativeName))),
    ]);
    return { key: this.server.privateKey.export({ type: "sec1", format: "pem" }).toString(), cert };
  }

  contextFor(host: string): SecureContext {
    if (this.contexts.size > egressLimits.cachedCertificates) this.contexts.clear();
    const context = this.contexts.get(host) ?? createSecureContext(this.issue(host));
    this.contexts.set(host, context);
    return context;
  }
}
