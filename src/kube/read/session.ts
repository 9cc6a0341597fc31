import type { Reporter } from "../../report/events.ts";
import type { Requests } from "../client/read_only.ts";
import type { Discovery } from "../client/discovery.ts";
import type { Admission } from "./admission.ts";
import type { LiveObjects } from "./live.ts";
import type { VerificationCache } from "./verification_cache.ts";

/** What the verbs of one connection share. */
export interface Session {
  readonly client: Requests;
  readonly discovery: Discovery;
  readonly live: LiveObjects;
  readonly admission: Admission;
  readonly cache: VerificationCache;
  readonly reporter: Reporter;
  readonly defaultNamespace: string;
}
