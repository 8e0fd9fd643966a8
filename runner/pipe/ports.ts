import { type Duplex, pipeline } from "node:stream";

/**
 * A TCP connection is one channel, labelled with a port of the container's loopback. The toolbox opens one for each
 * connection that it accepts, and dials the port for each one that the runner opens.
 */
export const portLabel = (port: number) => `port ${port}`;

export const portOf = (label: string) => (label.startsWith("port ") ? Number(label.slice(5)) : undefined);

/** Carries bytes both ways. An end is passed on, and a failure destroys both. */
export const join = (one: Duplex, other: Duplex): void => void pipeline(one, other, one, () => {});
