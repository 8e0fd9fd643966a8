import { Authority } from "../../runner/egress/authority.ts";

const authority = new Authority();

/** Stands for a public authority: give it to whatever should trust the test servers. */
export const testCa = authority.certificate;

/** `key` and `cert` for a test server with these names or addresses. */
export const testCertificate = (...hosts: string[]) => authority.issue(...hosts);
