import { debianImage } from "../support/debian-image.ts";

/** An image with Debian's Maven and Java. */
export const mavenImage = () => debianImage("maven", { packages: ["maven"], changes: ["ENV PATH=/usr/bin:/bin"] });
