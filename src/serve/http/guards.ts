import { createHash, timingSafeEqual } from "node:crypto";
import { isIP } from "node:net";
import { hostname } from "node:os";

const LOOPBACK = ["localhost", "127.0.0.1", "[::1]"];
const EVERY_ADDRESS = ["0.0.0.0", "[::]"];

export interface Address {
  /** `--host`. */
  host: string;
  /** `--allow-host`: the names under which a proxy offers this server. */
  allowedHosts: readonly string[];
}

/** An address as it stands in a URL. */
export function urlHost(host: string): string {
  return isIP(host) === 6 ? `[${host}]` : host;
}

/** The address at which a browser on this machine finds the server. */
export function browsableHost(host: string): string {
  return EVERY_ADDRESS.includes(urlHost(host)) ? "localhost" : urlHost(host);
}

/** The name in `NAME[:PORT]`, in its usual spelling, or `undefined` if that is not its form. */
export function hostName(authority: string): string | undefined {
  if (!/^(?:[\w.-]+|\[[\da-f:.]+\])(?::\d+)?$/i.test(authority)) return undefined;
  return URL.parse(`http://${authority}`)?.hostname;
}

/**
 * Whether a `Host` header means this server. Any other name may be a foreign site that has pointed
 * its DNS here. The port is not compared, since tunnels change it.
 */
export function isOwnHost(header: string | undefined, { host, allowedHosts }: Address): boolean {
  const name = hostName(header ?? "");
  if (name === undefined) return false;
  if ([...LOOPBACK, hostName(urlHost(host)), ...allowedHosts].includes(name)) return true;
  if (!EVERY_ADDRESS.includes(urlHost(host))) return false;
  return isIP(name.replace(/^\[|\]$/g, "")) !== 0 || name === hostname().toLowerCase();
}

/** Whether a browser's request comes from our own page. Other clients send no `Origin`. */
export function isOwnOrigin(
  origin: string | undefined,
  hostHeader: string | undefined,
  { allowedHosts }: Address,
): boolean {
  if (origin === undefined) return true;
  const url = URL.parse(origin);
  if (!url || !/^https?:$/.test(url.protocol)) return false;
  if (url.host === URL.parse(`${url.protocol}//${hostHeader}`)?.host) return true;
  // A proxy may have rewritten Host, or left its port out.
  return allowedHosts.includes(url.hostname);
}

/** Compares digests, so that the time taken tells nothing of the token or its length. */
export function holdsToken(authorization: string | undefined, token: string): boolean {
  const given = authorization?.match(/^Bearer +(\S+)$/i)?.[1] ?? "";
  const digest = (text: string): Uint8Array => createHash("sha256").update(text).digest();
  return timingSafeEqual(digest(given), digest(token));
}
