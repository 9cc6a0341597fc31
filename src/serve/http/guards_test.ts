import assert from "node:assert/strict";
import { type Address, holdsToken, isOwnHost, isOwnOrigin } from "./guards.ts";

const LOCAL: Address = { host: "127.0.0.1", allowedHosts: [] };
const EVERYWHERE: Address = { host: "0.0.0.0", allowedHosts: [] };
const PROXIED: Address = { host: "127.0.0.1", allowedHosts: ["hyve.example.com"] };

Deno.test("a Host is accepted only if it means this server", () => {
  const rows: [string | undefined, Address, boolean][] = [
    ["127.0.0.1:8080", LOCAL, true],
    ["LocalHost:9000", LOCAL, true],
    ["[::1]:8080", LOCAL, true],
    ["hyve.example.com", PROXIED, true],
    ["192.0.2.7:8080", EVERYWHERE, true],
    ["[2001:db8::7]", { host: "2001:db8::7", allowedHosts: [] }, true],
    ["192.0.2.7:8080", LOCAL, false],
    ["example.com", EVERYWHERE, false],
    ["localhost.example.com", LOCAL, false],
    ["example.com@localhost", LOCAL, false],
    ["other.example.com", PROXIED, false],
    ["", { host: "", allowedHosts: [] }, false],
    [undefined, LOCAL, false],
  ];
  for (const [host, address, expected] of rows) {
    assert.equal(isOwnHost(host, address), expected, host);
  }
});

Deno.test("an Origin is accepted only if it is our own page's", () => {
  const rows: [string | undefined, string, Address, boolean][] = [
    [undefined, "localhost:8080", LOCAL, true],
    ["http://localhost:8080", "localhost:8080", LOCAL, true],
    ["https://hyve.example.com", "hyve.example.com:443", PROXIED, true],
    ["https://hyve.example.com", "127.0.0.1:8080", PROXIED, true],
    ["https://hyve.example.com:8443", "hyve.example.com", PROXIED, true],
    ["http://localhost:3000", "localhost:8080", LOCAL, false],
    ["https://example.com", "localhost:8080", PROXIED, false],
    ["null", "localhost:8080", LOCAL, false],
    ["", "localhost:8080", LOCAL, false],
  ];
  for (const [origin, host, address, expected] of rows) {
    assert.equal(isOwnOrigin(origin, host, address), expected, origin);
  }
});

Deno.test("only the whole token, as a bearer, is accepted", () => {
  const headers = ["Bearer abc", "bearer  abc", "Bearer ab", "Bearer abcd", "Basic abc", "abc", ""];
  assert.deepEqual(headers.filter((header) => holdsToken(header, "abc")), headers.slice(0, 2));
});
