/** An IPv6 address comes without its brackets, as lookups and rules take it. */
export const hostOf = (url: URL) => url.hostname.replace(/^\[|\]$/g, "");
